"""SavedModels in Sessions."""

from typing import TYPE_CHECKING

from tightflow._src import lazy as _lazy

if TYPE_CHECKING:
    from tightflow._src.saving.model_files import (
        DEFAULT_SERVING_SIGNATURE_DEF_KEY as DEFAULT_SERVING_SIGNATURE_DEF_KEY,
        GPU as GPU,
        PREDICT_METHOD_NAME as PREDICT_METHOD_NAME,
        SERVING as SERVING,
        TRAINING as TRAINING,
        contains_saved_model as contains_saved_model,
    )
    from tightflow._src.v1.saved_model import (
        Builder as Builder,
        SavedModelBuilder as SavedModelBuilder,
        build_signature_def as build_signature_def,
        build_tensor_info as build_tensor_info,
        load as load,
        predict_signature_def as predict_signature_def,
        simple_save as simple_save,
    )
else:
    __getattr__, __dir__ = _lazy.attach(__name__)
