"""`python app.py` serves the dashboard. A WSGI server can take `server` instead."""

import sys

from ipmviz.cli import main
from ipmviz.dashboard.app import create_app

if __name__ == "__main__":
    sys.exit(main(["serve", *sys.argv[1:]]))

app = create_app()
server = app.server
