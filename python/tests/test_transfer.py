from support import ROOT, need_opengl, run_python


def test_the_shipped_agents_succeed_in_an_independent_renderers_pixels():
    need_opengl()
    result = run_python(ROOT / "benches/transfer.py", "--opengl", "--episodes", 12, "--levels", 2)
    assert result.returncode == 0, result.stderr
    # Random moves succeed in about a fifth of these episodes.
    assert float(result.stdout.removeprefix("±2 levels: ")) >= 8 / 12 - 0.001
