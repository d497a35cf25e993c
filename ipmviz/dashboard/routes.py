"""The two things that are not callbacks: uploads, which dcc.Upload would hold in memory, and thumbnails."""

from flask import Flask, Response, request

from ipmviz.errors import MENDABLE, InputError, explain
from ipmviz.logs import limits
from ipmviz.workspace import derived, uploads
from ipmviz.workspace.home import Workspace

CALLBACK_BYTES = 16 * 2**20


def install(server: Flask, workspace: Workspace) -> None:
    server.config["MAX_CONTENT_LENGTH"] = CALLBACK_BYTES

    @server.put("/_upload/<batch>/<int:number>")
    def upload(batch: str, number: int) -> Response:
        request.max_content_length = limits.UPLOAD_BYTES
        try:
            uploads.receive(workspace, batch, number, request.args.get("name", ""), request.stream)
        except MENDABLE as error:
            return Response(explain(error), 400, mimetype="text/plain")
        return Response(status=204)

    @server.get("/_thumbnails/<run_id>.png")
    def thumbnail(run_id: str) -> Response:
        try:
            picture = derived.thumbnail_png(workspace.library, run_id)
        except InputError as error:
            return Response(str(error), 404, mimetype="text/plain")
        return Response(picture, mimetype="image/png", headers={"Cache-Control": "private, max-age=86400"})
