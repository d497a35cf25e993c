"""Build the Dash application for a workspace."""

import logging
import os

from dash import Dash

from ipmviz import bundled
from ipmviz.dashboard import shell
from ipmviz.dashboard.server import routes
from ipmviz.dashboard.server.guard import Access, Guard
from ipmviz.storage import tokens
from ipmviz.workspace.workspace import Workspace


def default_token(workspace: Workspace) -> str:
    """IPMVIZ_TOKEN, or else the workspace's own. The cache keeps it if the library is read-only."""
    if token := os.environ.get("IPMVIZ_TOKEN"):
        return token
    if path := tokens.token_file([workspace.library.root, workspace.cache_folder]):
        return tokens.read_token(path)
    logging.getLogger("ipmviz").warning(
        "ipmviz: The workspace cannot hold a private file, so the token changes at each start; set IPMVIZ_TOKEN."
    )
    return tokens.new_token()


def create_app(workspace: Workspace | None = None, access: Access | None = None) -> Dash:
    """By default: the user's workspace, for loopback names only, with the default token."""
    workspace = workspace or Workspace.at()
    access = access or Access(default_token(workspace))
    app = Dash(
        __name__,
        title="ipmviz",
        update_title=None,
        assets_folder=str(bundled.folder("assets")),
        requests_pathname_prefix=access.prefix,
        routes_pathname_prefix="/",
        suppress_callback_exceptions=True,
    )
    shell.install(app, workspace)
    routes.install(app.server, workspace)
    app.server.wsgi_app = Guard(app.server.wsgi_app, access)
    return app
