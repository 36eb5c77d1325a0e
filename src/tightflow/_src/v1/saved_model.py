"""SavedModels written from a Session, and loaded into one."""

import os
import shutil
from collections.abc import Iterable, Mapping
from typing import Any

from google.protobuf import text_format

import tightflow as tf
from tightflow._src.native import protos
from tightflow._src.saving import atomic, model_files
from tightflow._src.v1.graph_state import GraphKeys
from tightflow._src.v1.saver import Saver, import_meta_graph


def build_tensor_info(tensor: Any) -> Any:
    """The TensorInfo that names a dense or sparse tensor in a signature."""
    info = protos.TensorInfo(
        dtype=tensor.dtype.base_dtype.as_datatype_enum, tensor_shape=tensor.shape.as_proto()
    )
    if isinstance(tensor, tf.SparseTensor):
        for part in ("values", "indices", "dense_shape"):
            setattr(info.coo_sparse, f"{part}_tensor_name", getattr(tensor, part).name)
    else:
        info.name = tensor.name
    return info


def build_signature_def(inputs: Any = None, outputs: Any = None, method_name: str | None = None) -> Any:
    """A SignatureDef from dictionaries of TensorInfo."""
    return protos.SignatureDef(inputs=inputs, outputs=outputs, method_name=method_name)


def predict_signature_def(inputs: Mapping[str, Any], outputs: Mapping[str, Any]) -> Any:
    """A SignatureDef for prediction, from dictionaries of tensors."""
    if not inputs or not outputs:
        raise ValueError("A prediction signature needs inputs and outputs.")
    described = [
        {key: build_tensor_info(tensor) for key, tensor in side.items()} for side in (inputs, outputs)
    ]
    return build_signature_def(described[0], described[1], model_files.PREDICT_METHOD_NAME)


class Builder:
    """Writes one or more graphs, which share one set of variables, to a new or empty folder."""

    def __init__(self, export_dir: Any) -> None:
        self._folder = os.fspath(export_dir)
        if os.path.exists(self._folder) and os.listdir(self._folder):
            raise AssertionError(f"Export directory {self._folder} already exists, and isn't empty.")
        os.makedirs(self._folder, exist_ok=True)
        self._model = protos.SavedModel(saved_model_schema_version=model_files.SAVED_MODEL_SCHEMA_VERSION)
        self._assets: dict[str, str] = {}

    def add_meta_graph_and_variables(
        self,
        sess: Any,
        tags: Iterable[str],
        signature_def_map: Any = None,
        assets_collection: Any = None,
        legacy_init_op: Any = None,
        clear_devices: bool = False,
        main_op: Any = None,
        strip_default_attrs: bool = False,
        saver: Saver | None = None,
    ) -> None:
        """Adds the first graph, that of `sess`, and saves its variables."""
        if self._model.meta_graphs:
            raise AssertionError("The variables are saved already; call add_meta_graph for further graphs.")
        with sess.graph.as_default():
            saver = saver or Saver(allow_empty=True)
            saver.save(
                sess, model_files.variables_prefix(self._folder), write_meta_graph=False, write_state=False
            )
            self._add(
                tags,
                signature_def_map,
                assets_collection,
                main_op or legacy_init_op,
                saver,
                clear_devices,
                strip_default_attrs,
            )

    def add_meta_graph(
        self,
        tags: Iterable[str],
        signature_def_map: Any = None,
        assets_collection: Any = None,
        legacy_init_op: Any = None,
        clear_devices: bool = False,
        main_op: Any = None,
        strip_default_attrs: bool = False,
        saver: Saver | None = None,
    ) -> None:
        """Adds the default graph, under other tags."""
        if not self._model.meta_graphs:
            raise AssertionError("Call add_meta_graph_and_variables first.")
        saver = saver or Saver(allow_empty=True)
        self._add(
            tags,
            signature_def_map,
            assets_collection,
            main_op or legacy_init_op,
            saver,
            clear_devices,
            strip_default_attrs,
        )

    def _add(
        self,
        tags: Any,
        signatures: Any,
        assets: Any,
        init_op: Any,
        saver: Saver,
        clear_devices: bool,
        strip: bool,
    ) -> None:
        added = saver.export_meta_graph(clear_devices=clear_devices, strip_default_attrs=strip)
        added.meta_info_def.tags.extend(tags)
        for key, signature in (signatures or {}).items():
            added.signature_def[key].MergeFromString(signature.SerializeToString())
        if init_op is not None:
            added.collection_def[model_files.MAIN_OP_KEY].node_list.value[:] = [init_op.name]
        for tensor in assets or ():
            asset = protos.AssetFileDef(tensor_info={"name": tensor.name}, filename=self._copy_asset(tensor))
            added.collection_def[model_files.ASSETS_KEY].any_list.value.add().Pack(asset)
        self._model.meta_graphs.append(added)

    def _copy_asset(self, tensor: Any) -> str:
        if tensor.op.type != "Const" or tensor.dtype is not tf.string:
            raise TypeError(f"An asset must be a constant that holds a path, not {tensor!r}.")
        source = os.fsdecode(tf.make_ndarray(tensor.op.get_attr("value")).item())
        if source not in self._assets:
            name = os.path.basename(source)
            name = self._assets[source] = (
                f"{name}_{len(self._assets)}" if name in self._assets.values() else name
            )
            os.makedirs(folder := os.path.join(self._folder, model_files.ASSETS_DIRECTORY), exist_ok=True)
            shutil.copyfile(source, os.path.join(folder, name))
        return self._assets[source]

    def save(self, as_text: bool = False) -> bytes:
        """Writes the main file, and gives its path."""
        name = model_files.SAVED_MODEL_FILENAME_PBTXT if as_text else model_files.SAVED_MODEL_FILENAME_PB
        contents = (
            text_format.MessageToString(self._model).encode() if as_text else self._model.SerializeToString()
        )
        atomic.write_file(path := os.path.join(self._folder, name), contents)
        return os.fsencode(path)


SavedModelBuilder = Builder


def simple_save(session: Any, export_dir: Any, inputs: Any, outputs: Any, legacy_init_op: Any = None) -> None:
    """Saves a Session's graph for serving, with one signature from dictionaries of tensors."""
    signatures = {model_files.DEFAULT_SERVING_SIGNATURE_DEF_KEY: predict_signature_def(inputs, outputs)}
    builder, assets = Builder(export_dir), session.graph.get_collection(GraphKeys.ASSET_FILEPATHS)
    builder.add_meta_graph_and_variables(
        session, [model_files.SERVING], signatures, assets, legacy_init_op, True
    )
    builder.save()


def load(
    sess: Any, tags: Iterable[str], export_dir: Any, import_scope: str | None = None, **saver_kwargs: Any
) -> Any:
    """Loads the graph with these tags into a Session, ready to run, and gives its MetaGraphDef."""
    folder = os.fsdecode(export_dir)
    definition = model_files.choose_meta_graph(model_files.read_saved_model(folder), tags)
    with sess.graph.as_default():
        scope = f"{sess.graph.unique_name(import_scope, mark_as_used=False)}/" if import_scope else ""
        saver = import_meta_graph(definition, import_scope=import_scope, **saver_kwargs)
    if saver is not None:
        saver.restore(sess, model_files.variables_prefix(folder))
    if (init_op := model_files.init_op_name(definition)) is not None:
        assets = model_files.asset_files(definition)
        paths = {
            scope + asset.tensor_info.name: model_files.asset_path(folder, asset.filename) for asset in assets
        }
        sess.run(scope + init_op, paths)
    return definition
