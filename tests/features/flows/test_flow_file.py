import pytest
from hypothesis import given
from hypothesis import strategies as st

from openclaw_cli.core.errors import UserError
from openclaw_cli.core.jobs import AgentTurn, Command
from openclaw_cli.features.flows.definition import Step
from openclaw_cli.features.flows.flow_file import MAX_STEPS, read_flow


def flow(folder, text):
    path = folder / "nightly.toml"
    path.write_bytes(text.encode())
    return read_flow(path)


def step(step_id, more='command = "true"'):
    return f'[[steps]]\nid = "{step_id}"\n{more}\n'


def test_steps_carry_their_options_and_follow_their_needs(tmp_path):
    text = (
        step("ship", 'needs = "draft"\ncommand = ["./ship", "-q"]\ncwd = "bin"\nenv = {A = "1"}\napproval = true')
        + step("count", 'command = "wc -l *"\ntimeout = "1.5s"\nqueue = "far"')
        + step("draft", 'needs = ["count"]\nmessage = "Draft."\ntools = "read, write"\nmodel = "p/m"\nretries = 2')
        + 'timeoutSeconds = 9\nagent = "ops"\nsandbox = "read-only"\nallowNetwork = true\n'
    )
    read = flow(tmp_path, text)
    assert read.name == "nightly"
    assert read.steps == (
        Step("count", Command(("sh", "-lc", "wc -l *"), cwd=str(tmp_path), timeout_seconds=2), queue="far"),
        Step(
            "draft",
            AgentTurn("Draft.", model="p/m", timeout_seconds=9, tools_allow=("read", "write")),
            needs=("count",),
            retries=2,
            agent_id="ops",
            sandbox="read-only",
            allow_network=True,
            after_model=True,
        ),
        Step(
            "ship",
            Command(("./ship", "-q"), cwd=str(tmp_path / "bin"), env={"A": "1"}),
            ("draft",),
            approval=True,
            written_cwd="bin",
            after_model=True,
        ),
    )
    assert flow(tmp_path, "\ufeff" + text.replace("\n", "\r\n")) == read


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ('name = "x"', "has no steps"),
        ('[[step]]\nid = "a"', "step: unknown key. Did you mean steps?"),
        (step("a") + step("b", 'comand = "x"'), "step 2 (b): comand: unknown key. Did you mean command?"),
        (step("a") + step("a"), "step 2 (a): id: step 1 has this id too"),
        (step("fetch") + step("b") + 'needs = ["fech"]', "(b): needs: there is no step 'fech'. Did you mean fetch?"),
        (step("a") + 'needs = "a"', "cycle: a needs a"),
        (step("a") + 'needs="b"\n' + step("b") + 'needs="c"\n' + step("c") + 'needs="a"', "a needs b needs c needs a"),
        (step("a", ""), "one of command, message, and it has none"),
        (step("a") + 'message = "x"', "it has command and message"),
        (step("a") + 'model = "p/m"', "model goes with a message job"),
        (step("a", 'message = "x"\ncwd = "."'), "cwd goes with a command job"),
        (step("a", 'message = "x"\ntools = ["exce"]'), "Did you mean exec?"),
        (step("a") + 'timeout = "soon"', "step 1 (a): timeout: 'soon' is not a duration"),
        (step("a") + 'timeout = "1s"\ntimeoutSeconds = 1', "Keep one"),
        (step("a") + "retries = -1", "retries: expected"),
        (step("a", "command = []"), "The payload is empty"),
        (step("a b"), "id: expected"),
        ("[[steps]]\nid = a", "line 2"),
        pytest.param("".join(map(step, range(MAX_STEPS + 1))), "limit of 1,000 steps", id="many"),
        pytest.param("#" * 2**21, "over the limit", id="large"),
    ],
)
def test_a_fault_is_refused_with_its_place(tmp_path, text, told):
    with pytest.raises(UserError) as raised:
        flow(tmp_path, text)
    assert "nightly.toml" in str(raised.value)
    assert told in str(raised.value)


@given(order=st.permutations(range(7)), edges=st.sets(st.tuples(st.integers(0, 6), st.integers(0, 6))))
def test_every_step_comes_after_its_needs(tmp_path, order, edges):
    text = "".join(step(n) + f"needs = {[str(a) for a, b in edges if a < b == n]}\n" for n in order)
    seen = set()
    for each in flow(tmp_path, text).steps:
        assert seen.issuperset(each.needs)
        seen.add(each.id)
    assert len(seen) == 7
