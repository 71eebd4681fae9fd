from hedgeprobe.cli.app import main

main()
