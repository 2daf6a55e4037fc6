"""Saving and loading SavedModels."""

from evenflow._namespace import fallback

SERVING = "serve"
TRAINING = "train"
GPU = "gpu"
TPU = "tpu"

ASSETS_DIRECTORY = "assets"
ASSETS_KEY = "saved_model_assets"
DEBUG_DIRECTORY = "debug"
DEBUG_INFO_FILENAME_PB = "saved_model_debug_info.pb"
SAVED_MODEL_FILENAME_PB = "saved_model.pb"
SAVED_MODEL_FILENAME_PBTXT = "saved_model.pbtxt"
SAVED_MODEL_SCHEMA_VERSION = 1
VARIABLES_DIRECTORY = "variables"
VARIABLES_FILENAME = "variables"

DEFAULT_SERVING_SIGNATURE_DEF_KEY = "serving_default"
CLASSIFY_INPUTS = PREDICT_INPUTS = REGRESS_INPUTS = "inputs"
PREDICT_OUTPUTS = REGRESS_OUTPUTS = "outputs"
CLASSIFY_OUTPUT_CLASSES = "classes"
CLASSIFY_OUTPUT_SCORES = "scores"
CLASSIFY_METHOD_NAME = "tensorflow/serving/classify"
PREDICT_METHOD_NAME = "tensorflow/serving/predict"
REGRESS_METHOD_NAME = "tensorflow/serving/regress"

_DEFERRED = {
    "Asset": "saved_model._asset.Asset",
    "contains_saved_model": "saved_model._load.contains_saved_model",
    "load": "saved_model._load.load",
    "LoadOptions": "saved_model._load.LoadOptions",
    "save": "saved_model._save.save",
    "SaveOptions": "saved_model._save.SaveOptions",
}

__getattr__ = fallback(__name__, ("experimental",), _DEFERRED)
