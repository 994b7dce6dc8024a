from tests.helpers import python


def test_the_main_job_imports_nothing_optional():
    code = """
import sys
from polars_chibin.cli.main import main
main(["demo"])
optional = {"pandas", "pyarrow", "altair", "vl_convert", "sqlglot", "sklearn", "tqdm", "fastexcel"}
print(sorted(optional & set(sys.modules)))
"""
    *demo, imported = python(code).splitlines()
    assert any("gini_se" in line for line in demo)
    assert imported == "[]"
