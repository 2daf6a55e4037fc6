"""The launcher, the alias, import, fork, threads and Ctrl-C: what needs a process of its own."""

import json
import math
import textwrap
from pathlib import Path

import evenflow as tf
import pytest
from oracle import run_python

REPORT = "import json, sys; print(json.dumps([sys.argv, sys.path[0], __name__, globals().get('__file__')]))\n"


def run_code(code, *prefix, **options):
    done = run_python(*prefix, "-c", textwrap.dedent(code), **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.split()


@pytest.mark.parametrize("program", [["app/main.py"], ["app"], ["-m", "app.main"], ["-m", "app"], ["-c", REPORT]])
def test_the_launcher_runs_a_program_as_python_does(tmp_path, program):
    (tmp_path / "app").mkdir()
    for name in ("main.py", "__main__.py"):
        (tmp_path / "app" / name).write_text(REPORT)
    plain, launched = (run_python(*via, *program, "--flag", "a b", cwd=tmp_path) for via in ([], ["-m", "evenflow"]))
    assert json.loads(launched.stdout) == json.loads(plain.stdout)


@pytest.mark.parametrize("source", ["raise SystemExit(3)", "raise SystemExit('why')", "1 / 0", "def (", None])
def test_the_launcher_fails_as_python_does(tmp_path, source):
    if source:
        (tmp_path / "main.py").write_text(source)
    plain, launched = (run_python(*via, tmp_path / "main.py") for via in ([], ["-m", "evenflow"]))
    assert (launched.returncode, launched.stderr) == (plain.returncode, plain.stderr)


def test_children_get_evenflow_too(tmp_path):
    (tmp_path / "main.py").write_text(
        textwrap.dedent("""
        import multiprocessing, subprocess, sys
        import tensorflow as tf

        def work(n):
            return tf.__name__, int(tf.reduce_sum(tf.ones([n], tf.int32)))

        if __name__ == "__main__":
            for method in ("spawn", "forkserver", "fork"):
                with multiprocessing.get_context(method).Pool(1) as pool:
                    print(*pool.apply(work, [500_000]), flush=True)
            subprocess.run([sys.executable, "-c", "from tensorflow.nn import relu; print(relu.__module__[:8])"])
        """)
    )
    assert run_python("-m", "evenflow", tmp_path / "main.py").stdout.split() == ["evenflow", "500000"] * 3 + [
        "evenflow"
    ]


def test_install_resolves_public_and_internal_modules():
    code = """
        import evenflow
        evenflow.install()
        evenflow.install()
        import tensorflow.compat.v1 as v1
        import tensorflow.experimental.numpy
        from tensorflow.core.framework import graph_pb2
        from tensorflow.python.ops.stateless_random_ops import stateless_random_binomial
        print(v1 is evenflow.compat.v1, v1.__name__, graph_pb2.GraphDef is v1.GraphDef)
        try:
            import tensorflow.python.nothing
        except ModuleNotFoundError as error:
            print(error)
    """
    assert (
        " ".join(run_code(code)) == "True evenflow.compat.v1 True evenflow lacks the module tensorflow.python.nothing"
    )


def test_install_refuses_once_the_real_tensorflow_is_loaded():
    import tensorflow  # noqa: F401

    with pytest.raises(RuntimeError, match="imported already"):
        tf.install()


def test_import_is_silent_starts_no_thread_and_loads_little():
    code = """
        import os, sys, numpy
        before = len(os.listdir("/proc/self/task"))
        import evenflow as tf
        tf.constant(1.0) + 1
        assert len(os.listdir("/proc/self/task")) == before
        assert not {"google.protobuf", "ml_dtypes", "evenflow.nn", "evenflow.saved_model"} & set(sys.modules)
    """
    done = run_python("-c", textwrap.dedent(code))
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


def test_a_child_forked_while_other_threads_work_keeps_working():
    code = """
        import os, threading
        import evenflow as tf
        tf.config.threading.set_intra_op_parallelism_threads(3)
        v, ones = tf.Variable(tf.zeros([1000, 1000])), tf.ones([1000, 1000])
        step = tf.function(lambda: tf.reduce_max(v.assign_add(ones)))
        step()
        threading.Thread(target=lambda: [step() for _ in iter(int, 1)], daemon=True).start()
        for _ in range(10):
            if (child := os.fork()) == 0:
                v.assign(ones)
                os._exit(int(step()) + 10 * (len(os.listdir("/proc/self/task")) >= 3))
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    """
    assert run_code(code) == ["12"] * 10


def test_exit_is_clean_while_a_daemon_thread_is_in_a_call():
    code = """
        import functools, threading, time
        import evenflow as tf
        x = tf.ones([300, 300])
        for work in (lambda: x @ x, functools.partial(tf.function(tf.matmul), x, x)):
            threading.Thread(target=lambda work=work: [work() for _ in iter(int, 1)], daemon=True).start()
        endless = tf.function(lambda: tf.while_loop(lambda i: i >= 0, lambda i: i * 1, [1]))
        threading.Thread(target=endless, daemon=True).start()
        time.sleep(0.3)
    """
    assert run_code(code) == []


@pytest.mark.parametrize(
    "call",
    [
        "tf.function(lambda: tf.while_loop(lambda i: i >= 0, lambda i: i * 1, [1]))()",
        "tf.raw_ops.Unbatch([0.0], tf.zeros([0, 3], tf.int64), 1, 10**12)",
        "tf.nn.conv2d(tf.ones([1, 4000, 4000, 1]), tf.ones([2000, 2000, 1, 1]), 1, 'VALID')",
    ],
)
def test_ctrl_c_stops_a_call_that_would_take_minutes(call):
    code = f"""
        import os, signal, threading
        import evenflow as tf
        signal.signal(signal.SIGINT, signal.default_int_handler)
        threading.Timer(0.5, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            {call}
        except KeyboardInterrupt:
            print("stopped", int(tf.reduce_sum(tf.ones([10**6]))))
    """
    assert run_code(code) == ["stopped", "1000000"]


def test_the_interpreter_exits_while_a_thread_is_in_a_py_function():
    code = """
        import threading, time
        import evenflow as tf

        inside = threading.Event()

        def wait(x):
            inside.set()
            while True:
                time.sleep(0.0001)

        call = tf.function(lambda x: tf.py_function(wait, [x], tf.float32))
        threading.Thread(target=call, args=[tf.ones(3)], daemon=True).start()
        inside.wait()
        print("done")
    """
    assert run_code(code) == ["done"]


def test_the_example_runs_unchanged(tmp_path):
    done = run_python("-m", "evenflow", Path(__file__).parents[1] / "examples/spiral_classifier.py", tmp_path / "model")
    classify = tf.saved_model.load(tmp_path / "model").signatures["serving_default"]
    on_each_arm = [[0.5 * math.cos(angle := 2.5 + arm * math.tau / 3), 0.5 * math.sin(angle)] for arm in range(3)]
    assert classify(points=tf.constant(on_each_arm))["arm"].numpy().tolist() == [0, 1, 2]
    [accuracy] = [line for line in done.stdout.splitlines() if line.startswith("accuracy")]
    assert float(accuracy.split()[1].rstrip("%")) > 97
