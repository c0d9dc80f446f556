import shutil

from tests.support import ROOT, run_python


def printed_by(name, folder):
    shutil.copy(ROOT / "examples" / "policy.yaml", folder)
    return run_python((ROOT / "examples" / name).read_text(), folder).stdout.splitlines()


def test_blocking(tmp_path):
    lines = printed_by("policy_blocking.py", tmp_path)
    assert lines[1] == "deny_destructive_operations: deny delete_files, write_file"
    assert lines[-3:] == [
        "research: get_weather allowed: 12 °C and raining in Oslo",
        "report: delete_files blocked by 'deny_destructive_operations'",
        "The graph halted before END.",
    ]


def test_approval(tmp_path):
    assert printed_by("policy_approval.py", tmp_path) == [
        "Paused by large_refunds: refund {'order': 'A-5512', 'amount': 240.0}",
        "Refunding 240.00 on A-5512",
        "I refunded 240.00 on A-5512.",
    ]
