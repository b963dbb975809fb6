import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

from celery import Celery

from console.broker.config import EMBEDDED, celery_settings
from console.broker.consume import queue_lengths


def test_each_message_is_delivered_once_in_order_and_leaves_no_row(tmp_path):
    file = tmp_path / "a home? 100%" / "broker.sqlite3"
    file.parent.mkdir()
    app = Celery(set_as_current=False, fixups=[])
    app.conf.update(celery_settings(f"{EMBEDDED}:{file}"))
    for number in range(60):
        app.send_task("task", task_id=f"{number:02}")
    app.send_task("task", queue="plane.prod")
    assert queue_lengths(app, ["control", "plane.prod", "new"]) == {"control": 60, "plane.prod": 1, "new": 0}

    def drain(_):
        taken = []
        with app.connection_for_read() as connection:
            while message := connection.default_channel.basic_get("control", no_ack=True):
                taken.append(message.headers["id"])
        return taken

    with ThreadPoolExecutor(4) as pool:
        shares = list(pool.map(drain, range(4)))
    assert all(share == sorted(share) for share in shares)
    assert sorted(each for share in shares for each in share) == [f"{number:02}" for number in range(60)]
    with closing(sqlite3.connect(file)) as database:
        assert database.execute("select count(*) from message").fetchone() == (1,)


def test_old_and_new_connections_meet_again_after_the_file_is_deleted(tmp_path):
    app = Celery(set_as_current=False, fixups=[])
    app.conf.update(celery_settings(f"{EMBEDDED}:{tmp_path / 'broker'}"))
    app.send_task("task", task_id="lost")
    (tmp_path / "broker").unlink()
    with app.connection_for_read() as connection:
        assert connection.default_channel.basic_get("control", no_ack=True) is None
        app.send_task("task", task_id="delivered")
        assert connection.default_channel.basic_get("control", no_ack=True).headers["id"] == "delivered"
