import pytest

pytestmark = pytest.mark.usefixtures("model_folder")


def test_children_forked_during_loading_and_scoring_can_score(python):
    result = python("""
        import itertools, os, signal, threading, time, warnings
        from groundlens_otel import evaluate

        warnings.simplefilter("ignore", DeprecationWarning)  # of any fork beside a thread
        prices, stop, failed = itertools.count(), threading.Event(), 0

        def score():
            case = "What does it cost?", f"The three rooms cost ${next(prices)}.", '{"rooms": [40, 50, 60]}'
            return [evaluate(*case, scorer).method for scorer in ("claims", "geometric")]

        def keep_scoring():
            while not stop.is_set():
                score()

        threading.Thread(target=keep_scoring).start()
        for pause in [0.02, 0.1, 0.1] + [0.003] * 60:
            time.sleep(pause)
            if not os.fork():
                signal.alarm(60)
                os._exit(score() != ["claims", "sgi"])
            if failed := os.wait()[1]:
                break
        stop.set()
        print(failed)
    """)
    assert (result.stdout, result.stderr) == ("0\n", "")


@pytest.mark.parametrize("scorer", ["claims", "geometric"])
def test_a_fork_waits_for_a_score_under_way(python, scorer):
    result = python(f"""
        import os, sys, threading, time
        from groundlens_otel import evaluate

        begun, steps = threading.Event(), []

        def linger(frame, event, argument):
            if event == "call" and frame.f_code.co_name in ("check_figures", "sgi") and not begun.is_set():
                begun.set()
                time.sleep(0.3)
                steps.append("scored")

        def score():
            sys.setprofile(linger)
            evaluate("Where?", "In Leeds.", "It is in Leeds.", {scorer!r})

        threading.Thread(target=score).start()
        begun.wait()
        if not os.fork():
            os._exit(len(steps))
        print(os.waitstatus_to_exitcode(os.wait()[1]))
    """)
    assert result.stdout == "1\n"


def test_with_a_cached_model_no_import_can_meet_a_fork(python):
    result = python("""
        import sys
        from groundlens_otel import evaluate
        from groundlens_otel.grounding.forks import unforked

        exposed = []

        class Watcher:
            def find_spec(self, name, *_):
                if not unforked._inside or name == "filelock":
                    exposed.append(name)

        sys.meta_path.insert(0, Watcher())
        for scorer in ("claims", "geometric"):
            for context in ("The shop is in Leeds.", None):
                evaluate("Where?", "It moved to York on 3 May 2020.", context, scorer)
        print(exposed)
    """)
    assert result.stdout == "[]\n"
