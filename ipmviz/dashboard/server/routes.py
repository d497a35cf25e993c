"""What is not a callback: uploads, which dcc.Upload would hold in memory, thumbnails, and the server's state."""

import uuid

from flask import Flask, Response, jsonify, request

from ipmviz.errors import RECOVERABLE, explain
from ipmviz.figures.thumbnail import thumbnail
from ipmviz.logs import limits
from ipmviz.workspace.jobs import jobs_in
from ipmviz.workspace.library import uploads
from ipmviz.workspace.open_run import OpenRun
from ipmviz.workspace.results import Request
from ipmviz.workspace.workspace import Workspace

CALLBACK_BYTES = 16 * 2**20


def install(server: Flask, workspace: Workspace) -> None:
    server.config["MAX_CONTENT_LENGTH"] = CALLBACK_BYTES
    jobs, instance = jobs_in(workspace), uuid.uuid4().hex

    for kind in RECOVERABLE:
        server.register_error_handler(kind, lambda error: Response(explain(error), 400, mimetype="text/plain"))

    @server.put("/_upload/<batch>/<int:number>")
    def upload(batch: str, number: int) -> Response:
        request.max_content_length = limits.UPLOAD_BYTES
        uploads.receive(workspace, batch, number, request.args.get("name", ""), request.stream)
        return Response(status=204)

    @server.post("/_upload/<batch>")
    def add(batch: str) -> Response:
        """Logs that are to be identified are not labelled by a sheet that came with them."""
        identify = request.args.get("page") == "identify"
        adding = Request(uploads.add_batch, (workspace, batch, not identify))
        job = jobs.start(adding, "Adding logs", "identify" if identify else "./", lasting=True)
        return jsonify(server=instance, number=job.number)

    @server.post("/_samples")
    def restore_samples() -> Response:
        adding = Request(uploads.add_samples, (workspace, workspace.library.last_change()))
        return jsonify(jobs.start(adding, "Restoring the samples", "./", lasting=True).number)

    @server.get("/_thumbnails/<run_id>.png")
    def picture(run_id: str) -> Response:
        png = thumbnail(OpenRun.from_library(workspace, run_id).sketch())
        return Response(png, mimetype="image/png", headers={"Cache-Control": "private, max-age=86400"})

    @server.get("/_status")
    def status() -> Response:
        shown = ("number", "title", "address", "lasting", "state", "active", "progress", "problem")
        listed = [{name: getattr(job, name) for name in shown} for job in jobs.listed()]
        answer = jsonify(server=instance, library=workspace.library.last_change(), jobs=listed)
        answer.headers["Cache-Control"] = "no-store"
        return answer

    @server.post("/_jobs/<int:number>/<any(cancel, dismiss):action>")
    def steer(number: int, action: str) -> Response:
        jobs.cancel(number) if action == "cancel" else jobs.dismiss(number)
        return Response(status=204)
