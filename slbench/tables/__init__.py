"""People's messy files, and how their cells are read."""

# The version of the rules that turn a table into rows and folds. Suites and saved models keep their own.
READING = 2
