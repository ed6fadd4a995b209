from kinloom.cli.main import main

main()
