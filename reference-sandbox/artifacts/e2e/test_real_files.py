"""The gateway's verdicts on files that real programs made."""

import pytest

from testing.cells import COMMIT, PYTHON
from testing.programs import need

TOKEN = "ghp_" + "k3Jd8sPq1Zx7Lm4Nb9Vc2Rt6Yw0Hg5Fe8Aa1"


def expect(operator, expected):
    assert operator.outcomes(*expected) == expected, operator.export(*expected)
    assert operator.released() == {name for name, each in expected.items() if each == "released"}


def test_archives(operator):
    for program in ("zip", "xz", "zstd", "bzip2"):
        need(program)
    operator.make(f"""
        mkdir -p tree/déjà; echo 'int main() {{}}' >tree/déjà/{"long" * 30}.c; seq 999 >tree/n.csv
        for how in gz bz2 xz zst; do tar -caf plain.tar.$how tree; done
        tar --format=pax -cf pax.tar tree; zip -qr plain.zip tree; zip -qr -fz big.zip tree
        zip -qr - tree | cat >piped.zip; zip -qr nested.zip plain.tar.xz; gzip -k tree/n.csv
        mv tree/n.csv.gz .; gzip </dev/null >empty.gz; zip -qr -P word locked.zip tree
        cp plain.zip comment.zip; echo {TOKEN} | zip -qz comment.zip
        echo {TOKEN} >key; tar -caf key.tar.xz key; zip -q key.zip key.tar.xz
        tar -cPf up.tar ../policy.toml; ln -s /nowhere away; zip -qy link.zip away
        truncate -s 2M hole; tar -cSf sparse.tar hole; head -c 150 plain.tar.gz >cut.tar.gz
    """)
    operator.set_policy('max_expanded = "1 MiB"')
    plain = [f"plain.tar.{how}" for how in ("gz", "bz2", "xz", "zst")]
    plain += ["pax.tar", "plain.zip", "big.zip", "piped.zip", "nested.zip", "n.csv.gz", "empty.gz"]
    stopped = {"locked.zip": "encrypted", "comment.zip": "secret", "key.zip": "secret"}
    stopped |= {"up.tar": "traversal", "link.zip": "traversal", "sparse.tar": "expansion"}
    expect(operator, dict.fromkeys(plain, "released") | stopped | {"cut.tar.gz": "malformed"})


def test_a_projects_results_pass_where_their_kinds_are_allowed(operator):
    need("git")
    operator.make(f"""
        git init -q project; cd project; printf '#!/bin/sh\\necho hi\\n' >build; ln -s build make
        echo '<script src=app.js></script>' >index.html; git add .; {COMMIT} -m 'Add a page'
        git format-patch -1 --stdout >../change.patch; git archive -o ../source.tar.gz HEAD
        cp /bin/true ../tool
    """)
    names = ["change.patch", "source.tar.gz", "tool"]
    assert list(operator.outcomes(*names).values()) == ["released", "archive-link", "executable"]
    operator.set_policy(
        destination='allow = ["script", "web-script", "archive-link", "executable"]'
    )
    answers = operator.export(*names)
    assert sorted(answers["source.tar.gz"]["allowed"]) == ["archive-link", "script", "web-script"]
    assert answers["tool"]["allowed"] == ["executable"]
    assert (operator.out / "tool").stat().st_mode & 0o111 == 0


def test_pdf_files_of_chromium_and_qpdf(operator):
    need("chromium")
    need("qpdf")
    operator.make(f"""
        echo '<title>Report</title><h1>Sales</h1><a href="https://a.invalid/">rose</a>' >page.html
        sandcell run --profile browser --workspace . -- chromium --headless --no-sandbox \\
            --print-to-pdf=plain.pdf page.html
        qpdf plain.pdf --object-streams=generate --linearize packed.pdf
        qpdf plain.pdf --encrypt '' owner 256 -- locked.pdf
        qpdf plain.pdf --add-attachment page.html -- --object-streams=generate attached.pdf
        qpdf plain.pdf --qdf open.pdf
        add() {{ sed "s|/Type /Catalog|& $2|" open.pdf | fix-qdf >edited.pdf
                 qpdf edited.pdf --object-streams=generate $1; }}
        add action.pdf '/OpenAction << /S /JavaScript /JS (//) >>'
        add key.pdf '/Note <feff{TOKEN.encode("utf-16-be").hex()}>'
    """)
    stopped = {"locked.pdf": "encrypted", "attached.pdf": "embedded-object"}
    stopped |= {"action.pdf": "pdf-action", "key.pdf": "secret"}
    expect(operator, {"plain.pdf": "released", "packed.pdf": "released"} | stopped)


def test_pictures_and_word_documents(operator):
    need("exiftool", "libimage-exiftool-perl")
    pytest.importorskip("docx", reason="needs python3-docx")
    pytest.importorskip("PIL", reason="needs python3-pil")
    kinds = ["jpg", "png", "webp", "tif", "gif"]
    operator.make(f"""{PYTHON} - <<'END'
import docx
from PIL import Image
for kind in {kinds}:
    Image.radial_gradient("L").resize((64, 64)).convert("RGB").save("plain." + kind)
document = docx.Document()
document.add_paragraph("Sales rose.")
document.add_picture("plain.png")
document.save("signed.docx")
document.core_properties.author = ""
document.save("plain.docx")
document.add_paragraph("{TOKEN[:9]}").add_run("{TOKEN[9:]}").bold = True
document.save("key.docx")
END
        exiftool -q -GPSLatitude=12.5 -o placed.%e {" ".join("plain." + kind for kind in kinds)} \\
            -execute -q -Artist=Someone -o signed.jpg plain.jpg
    """)
    expected = {f"plain.{kind}": "released" for kind in [*kinds, "docx"]}
    expected |= {f"placed.{kind}": "location" for kind in kinds}
    expect(
        operator, expected | {"signed.jpg": "author", "signed.docx": "author", "key.docx": "secret"}
    )
