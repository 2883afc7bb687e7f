import pytest
import yaml
from ansible.parsing.dataloader import DataLoader
from ansible_collections.cleanjoin.k8s.plugins.module_utils._distributions.kubeadm.config import Documents
from ansible_collections.cleanjoin.k8s.plugins.module_utils._errors import Refusal
from ansible_collections.cleanjoin.k8s.plugins.plugin_utils._input import (
    _documents,
    _patterns,
    _reading,
    _settings,
    _size,
    _templates,
)

JOIN = "apiVersion: kubeadm.k8s.io/v1beta4\nkind: JoinConfiguration\n"
BOMB = "a0: &a0 [secret]\n" + "".join(f"a{it + 1}: &a{it + 1} [*a{it}, *a{it}]\n" for it in range(60))
MERGES = "a0: &a0 {secret: 1}\n" + "".join(f"a{it + 1}: &a{it + 1} {{<<: [*a{it}, *a{it}]}}\n" for it in range(30))
ESCAPES = (r"\UFFFFFFFF", r"\U00110000", r"\ud800")
# Whoever reads on to the last line finds that it is no YAML.
LONG_LISTS = {"block": "- a\n" * 2**17 + "]", "flow": "[" + "a," * 2**18 + "}", "documents": "---\n" * 2**17 + "]"}


def parse(text):
    return _documents.parse(text, "f", DataLoader())


def as_tasks(text, folder):
    (folder / "tasks.yml").write_text(text)
    return _reading.tasks_in("f", str(folder / "tasks.yml"), DataLoader())


def test_answers_as_a_survey_gives_them():
    given = {"step_timeout": " 30 ", "report": "", "hosts": "a, b\nc", "address": "[2001:DB8:0::4]", "node_name": "N1"}
    assert _settings.parse({f"cleanjoin_{name}": value for name, value in given.items()}) == _settings.Settings(
        step_timeout=30, hosts=["a, b\nc"], address="2001:db8::4", node_name="n1"
    )


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("step_timeout", value) for value in (0, -1, "soon", 1.5, True, 10**9)),
        *(("hosts", value) for value in ("", [], [3])),
        ("on_failure", "ignore"),
        *(("address", value) for value in ("10.0.0.256", "010.0.0.1", "10.0.0.1/24", "10.0.0.1:6443", 93359088000001)),
        pytest.param("report", "secret" * 2**18, id="too large"),
        ("node_name", "a b"),
        ("kubeadm_config", {"token": "secret"}),
        ("report", True),
        ("distribution", "k3s"),
        ("management_kubeconfig", "users:\n- user: {token: secret}"),
        *(("snap_config", value) for value in ("a.yaml", {"token": "secret"}, {"worker": {"etcd-port": "secret"}})),
        *(("snap_config", {"bootstrap": {key: "secret"}}) for key in ("etcd-peer-port", "extra-node-containerd-args")),
    ],
)
def test_a_wrong_value_is_refused_by_its_variables_name(name, value):
    with pytest.raises(Refusal, match=f"^cleanjoin_{name} ") as refusal:
        _settings.parse({f"cleanjoin_{name}": value})
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize(
    ("name", "clean", "forms"),
    [
        ("step_timeout", 30, ["30", " 30\n", 30.0, "30.0"]),
        ("step_timeout", None, ["", " ", "\r\n"]),
        ("on_failure", "keep", ["Keep", " KEEP "]),
        ("address", "192.0.2.4", [" 192.0.2.4 ", "::ffff:192.0.2.4", "[::FFFF:C000:204]"]),
        ("address", "2001:db8::4", ["2001:0DB8:0:0:0:0:0:0004", "[2001:db8::4]"]),
    ],
)
def test_each_spelling_means_the_same(name, clean, forms):
    for form in forms:
        assert _settings.parse({f"cleanjoin_{name}": form}) == _settings.parse({f"cleanjoin_{name}": clean})


@pytest.mark.parametrize("order", [1, -1])
def test_documents_as_editors_save_them(order):
    init = "apiVersion: kubeadm.k8s.io/v1beta3\nkind: InitConfiguration\nlocalAPIEndpoint:\n  advertiseAddress: "
    parts = [JOIN, "", "# nothing\n", f"{init}2001:0:0:0:0:0:0:1\n", "apiVersion: x\nkind: ResetConfiguration\n"]
    text = "".join(f"---\n\ufeff{part}" for part in parts[::order]).replace("\n", "\r\n")

    documents = parse(text)

    assert sorted(document["kind"] for document in documents) == ["InitConfiguration", "JoinConfiguration"]
    assert Documents(documents).address("InitConfiguration") == "2001:0:0:0:0:0:0:1"


def test_a_key_may_override_a_merged_one():
    [document] = parse(JOIN + "a: &a {x: 1}\nb: {c: &c {<<: *a, x: 2}}\nd: {<<: *c}")
    assert document["d"] == {"x": 2}


def test_what_only_looks_like_a_pattern_for_every_host_is_refused():
    groups = {"all": ["w1", "w2", "w3"]}
    for given in ("* w1\n* w2", "~ w1", "~w1| w2", "w1, ! w2", "all & w1"):
        with pytest.raises(Refusal, match=r"bullet list|half a pattern"):
            _patterns.parts([given], groups)
    assert _patterns.matching(_patterns.parts(["* !w1"], groups), groups) == {"w2", "w3"}


@pytest.mark.parametrize(
    ("text", "why"),
    [
        ("token: secret\n  x: y", "not valid YAML at line 2"),
        (f"{JOIN}secret: 1\nsecret: 2", "line 4, column 1: a key stands twice"),
        (JOIN.encode("utf-16").decode(errors="surrogateescape"), "not plain text in UTF-8"),
        (f"{JOIN}a:\n\tsecret: 1", "line 4, column 1: it has a tab"),
        (f"{JOIN}a:\xa0secret\nb: 1", "it has a no-break space"),
        (f"```yaml\n{JOIN}```", "line 1, column 1: it has Markdown's backticks"),
        (f"{JOIN}a: 2026-13-45", "line 3, column 4: it is not the date"),
        (f"{JOIN}a: !!timestamp {{=: secret}}", "line 3, column 4: it is not the date"),
        *((f'{JOIN}a: "secret{it}"', "line 3, column 4: it has an escape") for it in ESCAPES),
        *(
            (it, "^f is empty")
            for it in ("", " \n\n", "\ufeff", "# secret\n", "---\n", "---\n# secret\n---\n...\n", "~")
        ),
        ("apiVersion: x\nkind: ResetConfiguration", "has no document for init or join"),
        (f"{JOIN}a: &a [*a]", "holds itself"),
        pytest.param(JOIN + BOMB, "larger than the limit", id="aliases"),
        pytest.param("[" * 5000, "not valid YAML", id="nesting"),
        (f"{JOIN}a: !!bool secret", "not valid YAML"),
        ("- secret", "no apiVersion and kind"),
        (f"{JOIN}---\n{JOIN}", "a second JoinConfiguration"),
        ("apiVersion: v1\nkind: Pod", "of the kind Pod"),
        (f"{JOIN}nodeRegistration: secret", "nodeRegistration must be a mapping"),
        (f"{JOIN}nodeRegistration: {{kubeletExtraArgs: [secret]}}", "needs a name"),
    ],
)
def test_a_broken_file_is_refused_without_being_quoted(text, why):
    with pytest.raises(Refusal, match=why) as refusal:
        parse(text)
    assert "secret" not in str(refusal.value)


def test_digits_between_colons_are_no_number_in_base_60():
    digits = "1:" * 200 + "1.5"
    assert parse(f"{JOIN}a: {digits}")[0]["a"] == digits


def test_merge_keys_are_counted_before_any_is_followed(monkeypatch, tmp_path):
    monkeypatch.setattr(yaml.constructor.SafeConstructor, "flatten_mapping", lambda *_: pytest.fail("It merges."))
    for read in (parse, lambda text: as_tasks(text, tmp_path)):
        with pytest.raises(Refusal, match="limit of 20,000 values"):
            read(JOIN + MERGES)


@pytest.mark.parametrize("form", LONG_LISTS)
def test_a_long_list_is_not_read_to_its_end(form):
    with pytest.raises(Refusal, match="limit of 20,000 values"):
        parse(LONG_LISTS[form])


def test_nor_is_a_long_list_of_tasks(tmp_path):
    with pytest.raises(Refusal, match="limit of 20,000 values"):
        as_tasks(LONG_LISTS["block"], tmp_path)


def test_a_file_just_within_the_limit_is_read():
    count = _size.MOST_VALUES - 7  # the mapping, and its three keys and values
    assert len(parse(f"{JOIN}a: [{'a,' * count}]")[0]["a"]) == count


@pytest.mark.parametrize(
    "value", [["a"] * 2**18, yaml.safe_load(BOMB), yaml.safe_load("&a [*a]")], ids=["list", "aliases", "itself"]
)
def test_a_variable_with_too_many_values_is_never_searched_for_templates(value):
    name = "cleanjoin_kubeadm_config"
    with pytest.raises(Refusal, match=f"^{name} is larger than the limit of 20,000 values"):
        _templates.value_of(name, {name: value}, templar=None)
