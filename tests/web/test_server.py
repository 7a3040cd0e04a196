import http.client
import json
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlencode
from xml.etree import ElementTree

import pytest

FORM = {"Content-Type": "application/x-www-form-urlencoded"}
JSON = {"Content-Type": "application/json"}
TEXT = "Jan Novák žije v Praze.\n\nV Brně je Marie Tichá."


def call(port, path, body=None, headers=FORM):
    """The status, the text and the headers of the reply."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
    try:
        connection.request("GET" if body is None else "POST", path, body, headers)
        reply = connection.getresponse()
        return reply.status, reply.read().decode(), reply.headers
    finally:
        connection.close()


def result(port, path="/recognize", **parameters):
    status, text, _ = call(port, path, urlencode(parameters))
    assert status == 200, text
    return json.loads(text)["result"]


def mentions(text):
    return [(entity["text"], entity["label"]) for entity in json.loads(text)["entities"]]


def test_models_and_their_names(port):
    models = json.loads(call(port, "/models")[1])
    assert models["models"] == {"czech-names": ["tokenize", "recognize"]}
    assert models["default_model"] == "czech-names"
    assert models["limits"] == {"request_bytes": 200000, "queue": 128}
    assert result(port, data="", model="czech") == ""


def test_query_form_and_multipart_agree(port):
    parameters = {"data": "Jan Novák žije v Praze.", "output": "conll"}
    multipart = (
        '--b\r\nContent-Disposition: form-data; name="data"; filename="a.txt"\r\n\r\n{data}\r\n'
        '--b\r\nContent-Disposition: form-data; name="output"\r\n\r\n{output}\r\n--b--\r\n'
    ).format(**parameters)
    replies = [
        call(port, "/recognize?" + urlencode(parameters)),
        call(port, "/recognize", urlencode(parameters)),
        call(port, "/recognize", multipart.encode(), {"Content-Type": "multipart/form-data; boundary=b"}),
    ]
    conll = "Jan\tB-P|B-pf\nNovák\tI-P|B-ps\nžije\tO\nv\tO\nPraze\tB-gu\n.\tO\n\n"
    for _, text, _ in replies:
        assert json.loads(text) == {"model": "czech-names", "acknowledgements": [], "result": conll}


def test_each_output(port):
    assert result(port, data=" Jan Novák  je v Praze.\n") == (
        ' <sentence><ne type="P"><ne type="pf"><token>Jan</token></ne> <ne type="ps"><token>Novák</token></ne></ne>  '
        '<token>je</token> <token>v</token> <ne type="gu"><token>Praze</token></ne><token>.</token></sentence>\n'
    )
    assert result(port, data=TEXT, output="vertical") == (
        "1,2\tP\tJan Novák\n1\tpf\tJan\n2\tps\tNovák\n5\tgu\tPraze\n"
        "9\tgu\tBrně\n11,12\tP\tMarie Tichá\n11\tpf\tMarie\n12\tps\tTichá\n"
    )
    assert "5\tPraze\t_\t_\t_\t_\t_\t_\t_\tNE=gu_4|SpaceAfter=No\n" in result(port, data=TEXT, output="conllu-ne")
    assert result(port, "/tokenize", data="Dr. Novák. Ano", output="vertical") == "Dr.\nNovák\n.\n\nAno\n\n"
    assert (
        result(port, "/tokenize", data="a<b")
        == "<sentence><token>a</token><token>&lt;</token><token>b</token></sentence>"
    )


def test_vertical_and_conllu_input_keep_their_words(port):
    vertical = "V\r\nBrně\tlemma\r\nje\r\n\r\n\r\n1 000\r\n"
    assert result(port, data=vertical, input="vertical", output="conll").startswith(
        "V\tO\nBrně\tB-gu\nje\tO\n\n1 000\t"
    )

    def conllu(*misc):
        rows = [("1", "V"), ("2-3", "Praze"), ("2", "Pra"), ("3", "ze"), ("3.1", "x"), ("4", "je")]
        lines = [
            f"{number}\t{form}\tlemma\tX\t_\t_\t0\troot\t_\t{cell}\n"
            for (number, form), cell in zip(rows, misc, strict=True)
        ]
        return "# sent_id = 1\n" + "".join(lines) + "\n"

    given = conllu("NE=old_7", "A=b", "_", "_", "_", "SpaceAfter=No")
    tagged = conllu("_", "A=b|NE=gu_1", "NE=gu_1", "NE=gu_1", "_", "SpaceAfter=No")
    assert result(port, data=given, input="conllu", output="conllu-ne") == tagged


def test_json_and_files(port):
    assert mentions(call(port, "/tag", json.dumps({"text": "V Brně je."}, indent=1), JSON)[1]) == [("Brně", "gu")]
    alto = '<alto><Layout><Page><TextBlock><TextLine ID="l">'
    alto += '<String CONTENT="V Brně je ." HPOS="1" VPOS="2" WIDTH="3" HEIGHT="4"/>'
    alto += "</TextLine></TextBlock></Page></Layout></alto>"
    page = json.loads(call(port, "/tag?name=a.xml", alto.encode())[1])
    assert page["id"] == "a.xml"
    assert page["entities"][0]["boxes"] == [{"line": "l", "line_number": 1, "box": [1, 2, 3, 4]}]
    assert ">Brně</ALTERNATIVE>" in call(port, "/tag?format=alto", alto.encode())[1]
    assert json.loads(call(port, "/tag", b"a=1&format=html")[1])["text"] == "a=1&format=html"


def test_markup_stays_text(port):
    text = '<script>alert("Jan Novák")</script> & \x01'
    tree = ElementTree.fromstring(f"<a>{result(port, data=text)}</a>")
    assert "".join(tree.itertext()) == text.replace("\x01", "\ufffd")
    assert "<script" not in call(port, "/tag?format=html&name=%3Cscript%3E", text.encode())[1]


@pytest.mark.parametrize(
    ("path", "body", "headers", "status", "message"),
    [
        ("/recognize", "", FORM, 400, '"data" is required'),
        ("/recognize", "data=a%0APra%F8", FORM, 400, "data:2: not UTF-8"),
        ("/recognize", "data=a&model=%FF", FORM, 400, "does not exist; this server has czech-names"),
        ("/recognize", "data=a&input=x", FORM, 400, 'input "x" does not exist'),
        ("/tokenize", "data=a&output=conll", FORM, 400, "use xml or vertical"),
        ("/recognize", "data=1%09a&input=conllu", FORM, 400, "data:1: a line of CoNLL-U"),
        ("/recognize", "data=" + "a" * 200000, FORM, 413, "200000 bytes"),
        ("/tag", b'{"text": "\xff"}', JSON, 400, "the body"),
        ("/tag", "[" * 1000, JSON, 400, "the body"),
        ("/tag?name=a.xml", "<PcGts>", FORM, 400, "a.xml:1: damaged XML"),
        ("/tag?format=page", "text", FORM, 400, "only for a whole page"),
        ("/models", None, {"Host": "elsewhere.example"}, 403, "localhost"),
        ("/nothing", None, {}, 404, "Not Found"),
    ],
    ids=range(13),
)
def test_a_wrong_request_gets_its_reason(port, path, body, headers, status, message):
    reply = call(port, path, body, headers)
    assert reply[0] == status
    assert message in reply[1]
    assert reply[2].get_content_type() == "text/plain"
    assert "Access-Control-Allow-Origin" not in reply[2]


def test_64_clients_get_their_own_answers_among_bad_requests(port):
    def client(number):
        person, place = ["Jan Novák", "Marie Tichá"][number % 2], ["Praze", "Brně"][number // 2 % 2]
        for turn in range(6):
            text = " " * number + f"{person} žije v {place}.\n\n" * (turn + 1)
            status, reply, _ = call(port, "/tag", json.dumps({"text": text}), JSON)
            assert status == 200
            assert json.loads(reply)["text"] == text
            assert mentions(reply) == [
                (person, "P"),
                *zip(person.split(), ["pf", "ps"], strict=True),
                (place, "gu"),
            ] * (turn + 1)
            if turn % 3 == 0:
                assert call(port, "/recognize", b"data=\xff\xfe")[0] == 400
            elif turn % 3 == 1:
                assert call(port, "/tag", b"a" * 300000)[0] == 413
            else:
                with socket.create_connection(("127.0.0.1", port)) as dropped:
                    dropped.sendall(b"POST /tag HTTP/1.1\r\nContent-Length: 99\r\n\r\nhalf")

    with ThreadPoolExecutor(64) as pool:
        list(pool.map(client, range(64)))


def test_a_full_queue_says_so(start_server):
    with start_server("--max-queue", "1", "--allow-origin", "*") as port, ThreadPoolExecutor(8) as pool:
        body = ("Jan Novák žije v Praze.\n\n" * 8000).encode()
        replies = list(pool.map(lambda _: call(port, "/tag?format=conll", body), range(8)))
        assert {status for status, _, _ in replies} == {200, 503}
        for status, text, headers in replies:
            assert headers["Access-Control-Allow-Origin"] == "*"
            assert text.count("B-gu") == 8000 if status == 200 else "limit of 1 requests" in text
        assert result(port, data="V Brně je.", output="vertical") == "2\tgu\tBrně\n"
