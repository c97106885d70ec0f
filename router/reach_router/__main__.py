from reach_router.interfaces.cli.main import main

main()
