from kbdsl.cli import main

main(prog_name="kbdsl")
