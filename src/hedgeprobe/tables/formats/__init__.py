"""One module for each kind of file, each giving the cells that `reading` makes sense of."""
