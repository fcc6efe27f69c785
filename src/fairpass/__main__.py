from fairpass.cli.app import main

main()
