"""Datasets over files, whole and damaged."""

import gzip

import pytest

import tightflow as tf
from support.oracle import agree, official

Dataset = tf.data.Dataset
make_csv_dataset = tf.data.experimental.make_csv_dataset
TABLE = 'id,size,name,big\n1,2.5,"a,\nb",3000000000\n2,,NA,1\n3,1e3,é,\n'


def write_records(path, compression=None):
    with tf.io.TFRecordWriter(path, compression) as writer:
        for i in range(50):
            writer.write(f"{path.name} {i * 7919}")


def test_readers(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"one\r\n\ntwo")
    (tmp_path / "b.txt").write_bytes(b"HHaabbccF")
    (tmp_path / "c.gz").write_bytes(gzip.compress(b"packed\nlines\n"))
    (tmp_path / "t.csv").write_text(TABLE, "utf-8")

    def program(tf, folder):
        data, table = tf.data, folder / "t.csv"
        csv = data.experimental.make_csv_dataset
        datasets = [
            data.TextLineDataset([folder / "a.txt", folder / "b.txt"], num_parallel_reads=2),
            data.TextLineDataset(data.Dataset.list_files(str(folder / "*.txt"), seed=3)),
            data.TextLineDataset(str(folder / "c.gz"), "GZIP"),
            data.FixedLengthRecordDataset(str(folder / "b.txt"), 2, 2, 1),
            data.experimental.CsvDataset(str(table), [tf.int32, [7.0]], header=True, exclude_cols=[2, 3]),
            csv(str(table), 2, na_value="NA", num_epochs=2, shuffle_seed=1),
            csv(str(table), 2, select_columns=["big", 0], label_name="id", shuffle=False).take(3),
        ]
        return [(dataset.element_spec, list(dataset)) for dataset in datasets]

    agree(program, tmp_path)


@pytest.mark.parametrize("compression", [None, "GZIP"])
@pytest.mark.parametrize("harm", ["truncated", "garbled", "missing"])
def test_a_damaged_file_is_named(tmp_path, compression, harm):
    for name in "abc":
        write_records(tmp_path / f"{name}.rec", compression)
    victim = tmp_path / "b.rec"
    files = Dataset.list_files(str(tmp_path / "*.rec"))
    whole, middle = victim.read_bytes(), victim.stat().st_size // 2 + 6
    victim.write_bytes(whole[:middle] + (b"" if harm == "truncated" else bytes(9) + whole[middle + 9 :]))
    if harm == "missing":
        victim.unlink()
    interleaved = files.interleave(lambda path: tf.data.TFRecordDataset(path, compression))
    for dataset in tf.data.TFRecordDataset(files, compression), interleaved:
        with pytest.raises(tf.errors.OpError, match="b.rec") as caught:
            list(dataset.batch(7))
        assert "a.rec" not in str(caught.value)


def test_a_bad_csv_row_names_its_file(tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n1,2\n3,4\n5,oops\n")
    with pytest.raises(tf.errors.InvalidArgumentError, match="t.csv.*oops"):
        list(make_csv_dataset(tmp_path / "t.csv", 1, num_rows_for_inference=2, num_epochs=1))


def columns(path, text, **options):
    path.write_bytes(text.encode())
    batch = next(make_csv_dataset(path, 9, num_epochs=1, shuffle=False, **options).as_numpy_iterator())
    return {name: column.tolist() for name, column in batch.items()}


@pytest.mark.parametrize("text", ["\ufeffa,b\n1,x\n2,y\n", "a,b\r\n1,x\r\n2,y\r\n", "a,b\n1,x\n2,y"])
def test_csv_as_other_programs_save_it(tmp_path, text):
    assert columns(tmp_path / "t.csv", text) == {"a": [1, 2], "b": [b"x", b"y"]}


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("a,b\n1,x\n\n2,y\n", {}, "Line 3 .* is empty"),
        ("a,b\n1,x,y\n", {}, "Line 2 .* 3 fields"),
        ("", {}, "no header"),
        ("a,a\n1,2\n", {}, "repeat"),
        ("\ufeffx,1\n", {"header": False, "column_names": ["a", "b"]}, "byte order mark"),
        ("a,b\n1,é\n", {"encoding": "ascii"}, "cannot be read as ascii"),
    ],
)
def test_unclear_csv_is_refused(tmp_path, text, options, cause):
    with pytest.raises(ValueError, match=cause):
        columns(tmp_path / "t.csv", text, **options)


def test_empty_csv_rows_can_be_ignored(tmp_path):
    assert columns(tmp_path / "t.csv", "a,b\n1,2\n\n3,4\n\n", ignore_errors=True) == {
        "a": [1, 3],
        "b": [2, 4],
    }


def test_saved_datasets_cross_both_ways(tmp_path):
    def save(tf, path):
        rows = tf.data.Dataset.range(7).map(lambda i: {"i": i, "pair": (tf.range(i), tf.ragged.range([i]))})
        rows.save(path, "GZIP")

    def load(tf, path):
        return list(tf.data.Dataset.load(path, compression="GZIP"))

    save(tf, str(tmp_path / "ours"))
    official(save, str(tmp_path / "theirs"))
    for name in "ours", "theirs":
        agree(load, str(tmp_path / name))
    assert [int(row["i"]) for row in load(tf, tmp_path / "ours")] == list(range(7))
    (tmp_path / "ours" / "dataset_spec.pb").write_bytes(b"\xff\xff")
    with pytest.raises(tf.errors.DataLossError, match="dataset_spec.pb"):
        load(tf, tmp_path / "ours")


def test_a_file_cache_is_read_back(tmp_path):
    assert len(list(Dataset.range(3).cache(tmp_path / "cache"))) == 3
    assert list(Dataset.range(9).cache(tmp_path / "cache").as_numpy_iterator()) == [0, 1, 2]
