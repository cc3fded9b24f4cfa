from slbench.cli.main import main

raise SystemExit(main())
