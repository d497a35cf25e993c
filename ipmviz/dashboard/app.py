"""Build the Dash application for a workspace."""

import os

from dash import Dash

from ipmviz import bundled
from ipmviz.dashboard import routes, shell
from ipmviz.dashboard.guard import Access, Guard
from ipmviz.workspace.workspace import Workspace


def create_app(workspace: Workspace | None = None, access: Access | None = None) -> Dash:
    """By default: the user's workspace, for loopback names only, with the secret in IPMVIZ_TOKEN if that is set."""
    workspace = workspace or Workspace.at()
    access = access or Access(os.environ.get("IPMVIZ_TOKEN", ""))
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
