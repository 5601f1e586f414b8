from tuli.cli import main

main()
