"""The tokenizer beside Hugging Face's: the same words, the same merges and the same ids."""

import json
import lzma
import random

import pytest
from tokenizers import AddedToken, ByteLevelBPETokenizer, Tokenizer, models, pre_tokenizers

SPECIALS = ["<s>", "<pad>", "</s>", "<unk>", "<mask>"]
PIECES = [
    *"aabeřŽ019²½'''.,!<>_ \t\x0b\x1c\x85\xa0\xad\u2003\u200b\u200d\u2028\u3000\u030c\ufeff\ue000漢😀\0",
    *[" "] * 8,
    *["'s", "'t", "'re", "'ve", "'m", "'ll", "'d", "'S", " obce", "Starosta", "<mask", "ab" * 20, "rok", "[x]", "[x]y"],
    *SPECIALS,
]


def random_lines(count, seed):
    generator = random.Random(seed)

    def piece():
        if generator.random() < 0.9:
            return generator.choice(PIECES)
        code = generator.randrange(0x20, generator.choice([0x800, 0xD800, 0x20000]))
        return "x" if 0xD800 <= code < 0xE000 else chr(code)

    # At the very start of a file, a NUL or U+FEFF would tell of its encoding.
    return ["first", *("".join(piece() for _ in range(generator.randrange(30))) for _ in range(count))]


def paragraphs(text):
    return [line.strip() for line in text.split("\n") if line.strip()]


def write_lines(path, lines):
    path.write_text("\n".join(lines) + "\n", encoding="utf-8")
    return path


def train_peer(lines, size, add_prefix_space=False):
    peer = ByteLevelBPETokenizer(add_prefix_space=add_prefix_space)
    peer.train_from_iterator(lines, vocab_size=size, min_frequency=0, special_tokens=SPECIALS, show_progress=False)
    return peer


def ids_of(peer, lines):
    return [encoding.ids for encoding in peer.encode_batch(lines, add_special_tokens=False)]


@pytest.fixture
def lines(demo_text):
    return random_lines(3000, seed=1) + demo_text.read_text(encoding="utf-8").split("\n")


@pytest.fixture
def check_ids(kronika, tmp_path):
    def check(folder, lines, expected):
        output = kronika("tokenizer", "encode", "--tokenizer", folder, write_lines(tmp_path / "lines.txt", lines))
        for line, ours, theirs in zip(lines, output.splitlines(), expected, strict=True):
            assert list(map(int, ours.split())) == theirs, ascii(line)

    return check


@pytest.mark.parametrize("flags", [[], ["--add-prefix-space"]])
def test_transformers_loads_our_folder_with_the_same_ids(kronika, tmp_path, lines, check_ids, flags):
    from transformers import AutoTokenizer

    folder = tmp_path / "tokenizer"
    corpus = write_lines(tmp_path / "corpus.txt", [line.replace("\0", "") for line in lines])
    kronika("tokenizer", "train", corpus, "--vocab-size", 3000, "-o", folder, *flags)
    check_ids(folder, lines, ids_of(Tokenizer.from_file(str(folder / "tokenizer.json")), lines))

    peer = AutoTokenizer.from_pretrained(folder)
    expected = peer(lines, add_special_tokens=False)["input_ids"]
    check_ids(folder, lines, expected)
    assert len(peer) == 3000
    assert [peer.cls_token_id, peer.pad_token_id, peer.sep_token_id, peer.unk_token_id] == [0, 1, 2, 3]
    assert peer(peer.mask_token)["input_ids"] == [0, 4, 2]

    peer.save_pretrained(tmp_path / "saved")
    check_ids(tmp_path / "saved", lines, expected)


@pytest.mark.parametrize("add_prefix_space", [False, True])
def test_a_tokenizer_of_hugging_face_gives_the_same_ids(tmp_path, lines, check_ids, add_prefix_space):
    peer = train_peer(lines, 3000, add_prefix_space)
    peer.add_special_tokens([AddedToken("<mask>", lstrip=True, normalized=False)])
    peer.add_tokens(
        [
            AddedToken("[x]", rstrip=True),
            AddedToken("[x]y", lstrip=True, rstrip=True),
            AddedToken("rok", single_word=True),
            AddedToken("]ya", normalized=False),
            AddedToken("e ř"),
        ]
    )
    peer.save(str(tmp_path / "tokenizer.json"))
    check_ids(tmp_path, lines, ids_of(peer, lines))


def test_a_vocabulary_with_merges_gives_the_same_ids(tmp_path, lines, check_ids):
    peer = train_peer(lines, 2000)
    peer.add_special_tokens([AddedToken("<mask>", lstrip=True, normalized=False)])
    peer.save_model(str(tmp_path))
    check_ids(tmp_path, lines, ids_of(peer, lines))


def test_characters_fall_in_the_same_classes(tmp_path, check_ids):
    """A probe merges with any byte after it, so the ids show whether a character joins the probe's word."""
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    merges = [(probe, byte) for probe in "a1!" for byte in alphabet]
    tokens = SPECIALS + alphabet + [left + right for left, right in merges]
    peer = Tokenizer(models.BPE({token: index for index, token in enumerate(tokens)}, merges))
    peer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    peer.save(str(tmp_path / "tokenizer.json"))

    # Planes 4 to 13 are empty, and 15 and 16 are for private use.
    codes = [*range(14, 0xD800), *range(0xE000, 0x34000), *range(0xE0000, 0xE0200), 0x10FFFF]
    probes = [f"a{chr(code)}\t1{chr(code)}\t!{chr(code)}\t" for code in codes]
    lines = ["".join(probes[start : start + 100]) for start in range(0, len(probes), 100)]
    check_ids(tmp_path, lines, ids_of(peer, lines))


def check_training(kronika, corpus, text, size, folder):
    kronika("tokenizer", "train", corpus, "--vocab-size", size, "-o", folder)
    peer = train_peer(paragraphs(text), size)
    ours = json.loads((folder / "tokenizer.json").read_text(encoding="utf-8"))["model"]
    theirs = json.loads(peer.to_str())["model"]
    assert [merge.split(" ") for merge in ours["merges"]] == theirs["merges"]
    assert ours["vocab"] == theirs["vocab"]
    return peer


@pytest.mark.parametrize("size", [1000, 50000])
def test_training_gives_the_same_merges(kronika, tmp_path, demo_text, size):
    check_training(kronika, demo_text, demo_text.read_text(encoding="utf-8"), size, tmp_path / "tokenizer")


def test_the_novels_give_the_same_merges_and_ids(kronika, tmp_path, novels, check_ids):
    corpus = novels / "valid.txt.xz"
    text = lzma.decompress(corpus.read_bytes()).decode()
    peer = check_training(kronika, corpus, text, 12000, tmp_path / "tokenizer")
    check_ids(tmp_path / "tokenizer", text.split("\n"), ids_of(peer, text.split("\n")))
