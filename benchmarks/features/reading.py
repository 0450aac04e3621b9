"""What pathologists and coordinators wait for: tiles, annotations and reader studies."""

from benchmarks import tiles as viewers
from benchmarks.features import Row, tenfold
from benchmarks.instance import Instance
from benchmarks.timing import scanroom, seconds
from scanroom.annotations import Format, dump_annotations, read_annotations, write_annotations
from scanroom.app import create_app
from scanroom.config.settings import Settings


def tiles(folder):
    settings = Settings(data=folder, database_url=None, public_url=None)
    cookie = viewers.build(settings)
    ours_s, theirs_s = (
        viewers.run(serve, settings, cookie, 0)["tile_p95_ms"] / 1000
        for serve in (viewers.serve_scanroom, viewers.serve_deep_zoom)
    )
    yield Row("tile, p95", "page", "10 viewers, no pause", ours_s, "Deep Zoom", theirs_s, 1)


def annotations(folder):
    from benchmarks.annotations import glands, measure, prepare

    def through_each(count):
        source, target = folder / "in.geojson", folder / f"{count}.xml"
        source.write_bytes(dump_annotations(list(glands(count)), Format.QUPATH))
        with Instance(folder / str(count)) as instance:
            headers = prepare(instance, folder / str(count))[0]
            client, url = create_app(instance.settings).test_client(), "/slides/1/annotations"

            def call(path, data=None):
                answer = client.open(
                    f"{url}/{path}", method="POST" if data else "GET", data=data, headers=headers
                )
                assert answer.status_code == 200, answer.text[:300]

            call("import", source.read_bytes())
            export_s = seconds(lambda: call("1/export/qupath"))
        page = measure(count, runs=1)
        convert = scanroom("annotations", "convert", source, target)
        return {
            ("annotations convert", "command"): convert["seconds"],
            ("annotations convert", "Python"): seconds(
                lambda: write_annotations(folder / "python.xml", read_annotations(source))
            ),
            ("annotations import", "API"): page["calls"]["import_s"],
            ("annotations export", "API"): export_s,
            ("annotations score", "API"): page["calls"]["score_s"],
            ("annotations open", "page"): page["page"]["open_s"]["many"],
            ("annotations relabel", "page"): page["calls"]["relabel_all_s"],
        }

    yield from tenfold("regions", 1000, through_each)


def studies(folder):
    from benchmarks.study_speed import measure

    def through_each(slides):
        found = measure(20, slides, folder)
        return {
            ("agreement", "command"): found["command_s"],
            ("agreement", "Python"): found["analysis_s"],
            ("study results", "page"): found["results_s"],
            ("study progress", "page"): found["progress_s"],
            ("study PDF", "page"): found["pdf_s"],
            ("study reads as CSV", "page"): found["csv_s"],
        }

    yield from tenfold("slides, 20 readers", 200, through_each)
