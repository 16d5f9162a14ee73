"""`python -m cli`, which is what `./run` starts."""

from cli.main import main

if __name__ == "__main__":
    main()
