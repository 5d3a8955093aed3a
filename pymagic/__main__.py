from pymagic.cli import main

main()
