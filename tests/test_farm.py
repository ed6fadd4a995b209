import sys

from support.programs import run

# Most workers never get a task, and many short farms make a rare hang likely.
SCRIPT = """
from types import SimpleNamespace as Task
from kinloom.parallel.farm import run_farm
from kinloom.parallel.world import start

world, ten = start(2), lambda: 10
for count in [0, 1, 2, 9] * 40:
    tasks = [Task(cost=1, residues=1, shared=ten, payload=n.__int__) for n in range(count)]
    results = []
    steps = {"prepare": abs, "work": int.__add__, "collect": results.extend}
    run_farm(world, tasks, **steps, workers=2, balance="dynamic", label="Adding")
    if world.is_root:
        print(sorted(result for _, result in results) == list(range(10, 10 + count)))
"""


def test_every_task_is_done_once_however_few_there_are():
    assert run(sys.executable, "-c", SCRIPT, ranks=3, timeout=120).stdout.split() == ["True"] * 160
