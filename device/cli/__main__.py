from dgamon.device.cli import main

main(prog_name="dgamon")
