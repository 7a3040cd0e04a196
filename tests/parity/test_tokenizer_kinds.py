"""WordPiece, Unigram and published tokenizers beside Hugging Face's: the same ids and the same offsets."""

import io
import json
import lzma
import random
import shutil
import tarfile
from pathlib import Path

import pytest
from huggingface_hub import hf_hub_download
from test_tokenizer import SPECIALS, paragraphs, random_lines, write_lines
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, pre_tokenizers, trainers

BERT = "google-bert/bert-base-multilingual-cased"
ROBERTA = "FacebookAI/roberta-base"
XLM_R = "FacebookAI/xlm-roberta-base"
OLDER_FORMS = {BERT: ["vocab.txt"], ROBERTA: ["vocab.json", "merges.txt"], XLM_R: ["sentencepiece.bpe.model"]}
CORPORA = Path(__file__).resolve().parents[3] / "shared/data"
AWKWARD = [
    "Karadžić",
    "Dvor\u030cák",
    "Jõgeva",
    "İstanbul",
    "ΟΔΟΣ",
    "ﬁ½ ™",
    "한국어",
    "a\u0323\u0307 \u0301",
    "＜s＞",
    "▁x▁",
]


def published(name, files, folder):
    folder.mkdir()
    for file in files:
        try:
            shutil.copy(hf_hub_download(name, file), folder / file)
        except OSError:
            pytest.skip("the hub cannot be reached")
    return folder


def corpus_text(path):
    if path.name.endswith(".tar.xz"):
        with tarfile.open(path) as archive:
            return b"\n".join(archive.extractfile(member).read() for member in archive if member.isfile()).decode()
    with (lzma.open if path.suffix == ".xz" else open)(path, "rb") as file:
        text = file.read(4_000_000).decode(errors="ignore")
    return json.dumps(json.loads(text), ensure_ascii=False) if path.suffix == ".json" and len(text) < 3e6 else text


@pytest.fixture(scope="module")
def lines(demo_text):
    """Random Unicode, and of each file of the corpora a sample of its words and a word for each of its characters."""
    result = random_lines(1500, seed=2) + AWKWARD + ["[CLS]a [MASK]b[SEP]", "x" * 100, "x" * 101]
    result += paragraphs(demo_text.read_text(encoding="utf-8"))[:20]
    for path in sorted(path for path in CORPORA.glob("*/**/*") if path.is_file()):
        words = sorted(set(corpus_text(path).replace("\0", " ").split()))
        words = random.Random(1).sample(words, min(len(words), 400)) + list(
            {character: word[:200] for word in words for character in word}.values()
        )
        result += [" ".join(words[start : start + 30]) for start in range(0, len(words), 30)]
    return result


def placed(peer, lines):
    encodings = peer.encode_batch(lines, add_special_tokens=False)
    return [[(id_, *offsets) for id_, offsets in zip(each.ids, each.offsets, strict=True)] for each in encodings]


def shifts_offsets(peer, line):
    """Hugging Face's Precompiled misplaces text after a character that it deletes at a start or after an expansion."""
    if "Precompiled" not in str(peer.normalizer):
        return False
    for special in SPECIALS:
        line = line.replace(special, "ﬁ")
    sizes = [2] + [len(peer.normalizer.normalize_str(character)) for character in line]
    return any(before > 1 and size == 0 for before, size in zip(sizes, sizes[1:], strict=False))


@pytest.fixture
def check(kronika, tmp_path):
    def run(folders, peer, lines):
        expected = placed(peer, lines)
        file = write_lines(tmp_path / "lines.txt", lines)
        for folder in folders:
            command = ["tokenizer", "encode", "--tokenizer", folder, file]
            outputs = zip(kronika(*command).splitlines(), kronika(*command, "--offsets").splitlines(), strict=True)
            for line, theirs, (ids, tokens) in zip(lines, expected, outputs, strict=True):
                ours = [tuple(map(int, token.split(":"))) for token in tokens.split()]
                assert list(map(int, ids.split())) == [t[0] for t in ours] == [t[0] for t in theirs], ascii(line)
                assert ours == theirs or shifts_offsets(peer, line), (ascii(line), ours, theirs)

    return run


@pytest.fixture
def saved(kronika, tmp_path, demo_text):
    """Our own saved copy of a tokenizer."""

    def save(folder):
        kronika("prepare", demo_text, "--tokenizer", folder, "--length", 64, "-o", tmp_path / "store", "--overwrite")
        return tmp_path / "store/tokenizer"

    return save


def transformers_backend(folder):
    from transformers import AutoTokenizer

    return AutoTokenizer.from_pretrained(folder).backend_tokenizer


@pytest.mark.parametrize("name", OLDER_FORMS)
def test_published_tokenizers_in_each_form(tmp_path, lines, check, name):
    whole = published(name, ["tokenizer.json"], tmp_path / "whole")
    older = published(name, ["config.json", *OLDER_FORMS[name]], tmp_path / "older")
    check([whole, older], Tokenizer.from_file(str(whole / "tokenizer.json")), lines)


def trained_peer(model, normalizer, pre_tokenizer, lines):
    settings = {"vocab_size": 1500, "special_tokens": SPECIALS, "show_progress": False}
    peer, trainer = {
        "wordpiece": (models.WordPiece(unk_token="<unk>"), trainers.WordPieceTrainer(**settings)),
        "unigram": (models.Unigram(), trainers.UnigramTrainer(unk_token="<unk>", **settings)),
        "bpe": (models.BPE(unk_token="<unk>", fuse_unk=True), trainers.BpeTrainer(**settings)),
        "bytes": (models.BPE(), trainers.BpeTrainer(initial_alphabet=pre_tokenizers.ByteLevel.alphabet(), **settings)),
    }[model]
    peer = Tokenizer(peer)
    peer.normalizer = normalizers.Sequence(normalizer)
    peer.pre_tokenizer = pre_tokenizers.Sequence(pre_tokenizer)
    peer.train_from_iterator([line.replace("<unk>", "") for line in lines], trainer)
    if model == "unigram":
        # The tokenizers library may read a long decimal one bit off, which breaks ties between equal scores.
        pieces = json.loads(peer.to_str())["model"]["vocab"]
        peer.model = models.Unigram([(piece, round(score * 64) / 64) for piece, score in pieces], unk_id=3)
    peer.add_tokens([AddedToken("ROK", single_word=True), AddedToken("[x]", normalized=False)])
    return peer


N, P = normalizers, pre_tokenizers
PIPELINES = {
    "uncased": ("wordpiece", [N.BertNormalizer(lowercase=True)], [P.BertPreTokenizer()]),
    "accents": ("wordpiece", [N.BertNormalizer(lowercase=True, strip_accents=False)], [P.BertPreTokenizer()]),
    "stripped": ("wordpiece", [N.NFD(), N.Lowercase(), N.StripAccents()], [P.Whitespace()]),
    "composed": ("bytes", [N.NFC()], [P.WhitespaceSplit(), P.ByteLevel(add_prefix_space=True)]),
    "spaces": ("bpe", [N.NFKC(), N.Strip(), N.Replace(Regex(" {2,}"), "▁")], [P.Metaspace()]),
    "unsplit": ("bpe", [N.NFKD(), N.Replace("ab", "ba.")], [P.Metaspace(prepend_scheme="never", split=False)]),
    "unigram": ("unigram", [N.Strip(left=False), N.Replace("'", "")], [P.WhitespaceSplit(), P.Metaspace()]),
}


@pytest.mark.parametrize("name", PIPELINES)
def test_pipelines_load_and_save(tmp_path, check, saved, name):
    lines = random_lines(1000, seed=3) + AWKWARD
    peer = trained_peer(*PIPELINES[name], lines[:400])
    (tmp_path / "theirs").mkdir()
    peer.save(str(tmp_path / "theirs/tokenizer.json"))
    ours = saved(tmp_path / "theirs")
    check([tmp_path / "theirs", ours], peer, lines)
    assert placed(transformers_backend(ours), lines) == placed(peer, lines)


def test_characters_are_normalised_and_split_alike(tmp_path, check):
    """Each character is a token, so the ids spell out what became of the text."""
    codes = [*range(14, 0x3500), *range(0xA000, 0xAD00), *range(0xF900, 0x12000), *range(0x16000, 0x17000)]
    codes += [*range(0x1B000, 0x20010), *range(0x2A6D0, 0x2A710), *range(0x2B730, 0x2B930), *range(0xE0000, 0xE0200)]
    lines = ["a".join(map(chr, codes[start : start + 20])) for start in range(0, len(codes), 20)]
    for steps in [N.BertNormalizer(lowercase=True)], [N.NFKC(), N.StripAccents()]:
        normalizer = N.Sequence(steps)
        alphabet = sorted(set(normalizer.normalize_str(" ".join(lines))))
        tokens = SPECIALS + alphabet + ["##" + character for character in alphabet]
        peer = Tokenizer(models.WordPiece({token: id_ for id_, token in enumerate(tokens)}, unk_token="<unk>"))
        peer.normalizer = normalizer
        peer.pre_tokenizer = P.BertPreTokenizer()
        peer.save(str(tmp_path / "tokenizer.json"))
        check([tmp_path], peer, lines)


@pytest.mark.parametrize("model_type", ["unigram", "bpe"])
@pytest.mark.parametrize("layout", ["xlm-roberta", "camembert"])
def test_sentencepiece_models_give_the_ids_of_sentencepiece(tmp_path, demo_text, check, saved, model_type, layout):
    import sentencepiece

    text = paragraphs(demo_text.read_text(encoding="utf-8"))
    model = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(text[:200]), model_writer=model, model_type=model_type, vocab_size=300, minloglevel=2
    )
    folder = tmp_path / "model"
    folder.mkdir()
    (folder / "sentencepiece.bpe.model").write_bytes(model.getvalue())
    (folder / "config.json").write_text(json.dumps({"model_type": layout}))
    shift = {"xlm-roberta": 1, "camembert": 4}[layout]
    lines = [*text[:300], "漢字 a漢", "ﬁ  ½ "]
    pieces = sentencepiece.SentencePieceProcessor(model_proto=model.getvalue()).encode(lines)

    ours = saved(folder)
    shutil.copy(folder / "config.json", ours)
    peer = transformers_backend(ours)
    assert [[id_ + shift if id_ else 3 for id_ in ids] for ids in pieces] == [
        [token[0] for token in tokens] for tokens in placed(peer, lines)
    ]
    assert peer.encode("<mask>").ids == ([0, 301, 2] if layout == "xlm-roberta" else [5, 304, 6])
    check([folder, ours], peer, lines)


def test_our_wordpiece_is_a_cased_bert_tokenizer(kronika, tmp_path, demo_text, check):
    folder = tmp_path / "tokenizer"
    kronika("tokenizer", "train", demo_text, "--kind", "wordpiece", "--vocab-size", 700, "-o", folder)
    text = paragraphs(demo_text.read_text(encoding="utf-8"))
    peer = transformers_backend(folder)
    assert peer.get_vocab_size() == 700
    assert peer.encode("[PAD] [UNK] [MASK]").ids == [2, 0, 1, 4, 3]
    (folder / "tokenizer.json").unlink()
    check([folder], peer, text[:100] + random_lines(300, seed=4))

    # Hugging Face's trainer breaks ties at random, so its vocabulary can only be as good, not the same. It gets as
    # many merges; we also give each letter a token within words, whether or not the corpus has it there.
    def characters(tokenizer):
        return sum(len(token.removeprefix("##")) == 1 for token in tokenizer.get_vocab())

    def trained(size):
        result = Tokenizer.from_str(peer.to_str())
        trainer = trainers.WordPieceTrainer(vocab_size=size, special_tokens=["[UNK]"], show_progress=False)
        result.train_from_iterator(text, trainer)
        return result

    theirs = trained(700 - 4 - characters(peer) + characters(trained(700)))
    assert sum(map(len, placed(peer, text))) <= 1.01 * sum(map(len, placed(theirs, text)))
