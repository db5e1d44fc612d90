from viewgen.cli import main

main()
