from reach_router.cli.main import main

main()
