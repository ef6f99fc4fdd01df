import nbclient
import nbformat

from doc_tables import ROOT


def test_the_tutorial_runs_and_shows_what_it_says(tmp_path):
    notebook = nbformat.read(ROOT / "docs" / "tutorial.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=tmp_path, timeout=600)

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    pictures = [output for output in outputs if "image/png" in output.get("data", {})]
    assert len(pictures) == 4  # both games, the worst mistake, and the learning curve
    assert "Warning" not in str([output for output in outputs if output not in pictures])
    ranking = [line[:10].strip() for line in outputs[-1].text.splitlines()]
    assert ranking == ["heuristic", "network", "banks 10", "banks 6", "random"]
