"""Writes models as SavedModels."""

from keras.src.export.saved_model_export_archive import BaseSavedModelExportArchive


class SavedModelExportArchive(BaseSavedModelExportArchive):
    pass
