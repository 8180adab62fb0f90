import os
import pwd
import subprocess
from datetime import UTC, datetime
from itertools import islice

import pytest
from cronsim import CronSim
from hypothesis import given
from hypothesis import strategies as st

from openclaw_cli.core.jobs import Command, CronSchedule
from openclaw_cli.core.schedule.schedules import next_slot
from openclaw_cli.features.importing.sources import read_jobs
from tests.features.cron.jobs import NOW


def read(text, now=NOW):
    return read_jobs("-", now, text.encode)


def test_settings_apply_to_the_lines_after_them():
    reading = read(
        "\ufeff# 1 1 * * * off\r\n@Hourly\tfirst  # kept\r\n\r\n"
        "SHELL=/bin/bash\nCRON_TZ=Asia/Tokyo\n GREETING = ' hi $x '\nMAILTO=\"\"\nHOME=/srv\n"
        "5  4 * * sun second\nMAILTO=ops\n6 4 * * * A=1 third"
    )
    first, second, third = reading.jobs
    assert first.schedule == CronSchedule("0 * * * *", stagger_ms=0)
    argv = ("/bin/sh", "-c", "first  # kept")
    assert first.payload == Command(argv, os.environ["HOME"], timeout_seconds=604_800, keep_background=True)
    assert second.schedule == CronSchedule("5 4 * * sun", "Asia/Tokyo")
    assert (second.name, second.payload.argv, second.payload.cwd) == ("second", ("/bin/bash", "-c", "second"), "/srv")
    assert second.payload.env == {"SHELL": "/bin/bash", "GREETING": " hi $x ", "HOME": "/srv"}
    assert [job.delivery.mode for job in (first, second, third)] == ["announce", "none", "announce"]
    assert first.missed == "skip"
    assert all(word in " ".join(reading.warnings) for word in ("time limit", "overlap", "your default chat"))


def test_percent_starts_the_input():
    [job] = read(r"* * * * * printf '\%s\n' 5\%; cat%one%two \% more").jobs
    ran = subprocess.run(job.payload.argv, input=job.payload.input, capture_output=True, text=True)
    assert ran.stdout == "5%\none\ntwo % more\n"
    assert r"write \%" in read("* * * * * date +%F").warnings[-1]


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("@reboot start", "@reboot"),
        ("@often x", "unknown"),
        ("61 * * * * x", "minute"),
        ("* * * * x", "five time fields"),
        ("export A=1", "NAME=value"),
        ("* * * * * %x", "no command"),
    ],
)
def test_a_bad_line_is_rejected_by_its_number(line, told):
    reading = read(f"1 1 * * * good\n{line}\n")
    [rejected] = reading.rejected
    assert (len(reading.jobs), rejected.name) == (1, f"line 2 ({line})")
    assert told in rejected.reason


def test_a_user_column_is_not_taken_for_the_command():
    me = pwd.getpwuid(os.geteuid()).pw_name
    reading = read(f"# m h dom mon dow user command\n1 1 * * * {me} mine\n1 1 * * * someone-else theirs")
    assert [job.payload.argv[-1] for job in reading.jobs] == ["mine"]
    assert "user someone-else" in reading.rejected[0].reason


def test_ids_outlast_other_edits_and_twins_differ():
    ids = [job.id for job in read("1 1 * * * x\n1 1 * * * x").jobs]
    later = read("A=1\n2 2 * * * y\n1  1 * * *  x\n# c\n1 1 * * * x", NOW + 1).jobs
    assert len(set(ids)) == 2 and [job.id for job in later[1:]] == ids


@given(
    st.sampled_from(["*", "*/2", "*/10", "1-31", "1,15", "3-9/2"]),
    st.sampled_from(["*", "*/2", "0-6", "1", "mon-fri", "7"]),
)
def test_days_mean_what_they_mean_to_debian(day, weekday):
    expr = f"30 4 {day} * {weekday}"
    [job] = read(f"{expr} x").jobs
    slot = NOW
    for expected in islice(CronSim(expr, datetime.fromtimestamp(NOW / 1000, UTC)), 12):
        slot = next_slot(job.schedule, slot, job.id)
        assert slot == expected.timestamp() * 1000


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("0 */5 * * * * date", "six time fields"),
        ("0 0 9 * * 1-5 date", "six time fields"),
        ("0 3 * * * -n date", "option -n"),
        ("0 3 * * * da\0te now", "NUL"),
    ],
)
def test_a_line_that_could_never_run_is_rejected(line, reason):
    reading = read(f"{line}\n0 4 * * * 7z a x\n0 5 * * * sync -f /")
    assert [job.name for job in reading.jobs] == ["7z", "sync"]
    assert reason in reading.rejected[0].reason


def test_a_step_longer_than_its_field_keeps_the_times_that_cron_gave_it():
    reading = read("*/90 * * * * one\n5 */36 * * * two")
    assert [job.schedule.expr for job in reading.jobs] == ["*/60 * * * *", "5 */24 * * *"]
    assert "one: cron reads */90 as 0" in " ".join(reading.warnings)


def test_a_user_column_with_no_other_sign_of_one_is_pointed_out():
    assert "nobody is a user here" in " ".join(read("0 3 * * * nobody date").warnings)


def test_names_are_short_and_distinct():
    reading = read(
        "# m h dom mon dow command\n0 1 * * * /usr/bin/python3 /srv/bin/report.py daily\n"
        "0 2 * * * cd /srv && flock -n /tmp/r.lock nice -n 5 ./report.py weekly\n"
        "# Back up the photos to the NAS in the cellar\n0 3 * * * rsync -a x y\n"
        "# 0 4 * * * off\n0 4 * * * pgrep -f w >/dev/null || nohup php artisan queue:work &\n"
        "# a section\n\n0 5 * * * A=1 curl x # 每日 备份\n0 6 * * * report-2\n0 7 * * * :"
    )
    names = ["report", "report-2", "back-up-the-photos-to-the", "artisan", "每日-备份", "report-2-2", "job"]
    assert [job.name for job in reading.jobs] == names
    assert all(len(f"Warning: {warning}") <= 80 for warning in reading.warnings)


def test_long_day_names_and_a_value_drawn_by_chance():
    text = "0~30 4 * January Sunday,tues-thursday x\n~ 4 * * * y\n30~0 4 * * * z"
    reading = read(text)
    slot = datetime.fromtimestamp(next_slot(reading.jobs[0].schedule, NOW, "x") / 1000, UTC)
    assert (slot.day, slot.hour) == (17, 4) and slot.minute <= 30
    assert reading.jobs == read(text).jobs and "no range" in reading.rejected[0].reason


def test_an_id_is_the_one_that_the_first_release_gave():
    assert read("30 4 * * sun backup now").jobs[0].id == "29202b93-5495-5b7d-8b84-23c9b70fa742"


def test_a_program_started_in_the_background_outlives_the_run_and_can_still_print(cli, tmp_path):
    os.mkfifo(gate := tmp_path / "gate")
    os.mkfifo(alive := tmp_path / "alive")
    line = f"0 4 * * * nohup sh -c 'read x < {gate}; echo noise && echo yes > {alive}' & # daemon"
    cli.ok("cron", "import", "-", input=line)
    cli.ok("cron", "run", "daemon", "--wait")
    asked = subprocess.run(["sh", "-c", f"echo > {gate}; exec cat {alive}"], capture_output=True, timeout=30)
    assert asked.stdout == b"yes\n"


@pytest.mark.parametrize(
    ("changed", "is_another"),
    [
        ("0 4 * * * tar cf /tmp/a.tar notes", False),
        ("0 4 * * * tar czf /tmp/b.tgz notes mail", False),
        ("# Save it all\n0 3 * * * tar czf /tmp/a.tar notes", False),
        ("0 3 * * * date", True),
        ("0 3 * * * tar cf /tmp/a.tar notes\n0 9 * * * tar cf /tmp/a.tar notes", True),
    ],
)
def test_a_changed_line_never_runs_beside_its_earlier_version(cli, tmp_path, changed, is_another):
    def enabled():
        return [job["id"] for job in cli.ok("cron", "list", "--json").json["jobs"]]

    (file := tmp_path / "crontab").write_text("0 3 * * * tar cf /tmp/a.tar notes\n")
    cli.ok("cron", "import", file)
    before = enabled()
    file.write_text(f"{changed}\n")
    warnings = cli.ok("cron", "import", file, "--json").json["warnings"]
    cli.ok("cron", "import", file)
    assert len(enabled()) == 1 + is_another
    if not is_another:
        (swap,) = (each.partition("instead: ")[2] for each in warnings if "instead: " in each)
        for command in swap.split(" && "):
            cli.ok(*command.split()[1:])
        cli.ok("cron", "import", file)
        assert len(enabled()) == 1 and enabled() != before
