from slbench.cache import Absent
from slbench.engine.tasks import Failure, Mismatch, Phase
from slbench.errors import InputError, one_line


class InlineWorker:
    tasks = None

    def __init__(self, cache):
        self.cache = cache

    def run(self, task):
        self.tasks.append(task)
        phases = [Phase("representation", 0)]
        try:
            task.run(self.cache, phases.append)
        except (Absent, Mismatch):
            raise
        except Exception as error:
            raise Failure(phases[-1].blame, one_line(error), isinstance(error, InputError)) from error

    def close(self):
        pass
