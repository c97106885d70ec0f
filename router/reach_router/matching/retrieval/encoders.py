"""Finding, downloading and loading the encoder that the settings name."""

from collections.abc import Mapping
from hashlib import sha256
from importlib.util import find_spec
from pathlib import Path
from threading import Lock

from reach_router.core.errors import ModelError, how_to_install
from reach_router.core.progress import report
from reach_router.core.settings import DEFAULT_MODEL, EncoderSettings
from reach_router.matching.retrieval.encoding import Encoder, Role
from reach_router.matching.retrieval.onnx_encoder import OnnxEncoder, read_config

# The fitted weights that ship with Reach hold for exactly this commit of the default model.
DEFAULT_REVISION = "751bff37182d3f1213fa05d7196b954e230abad9"

_DEFAULT_FILES = ("tokenizer.json", "onnx/model_quantized.onnx")
_GRAPH_PATTERNS = ("model_quantized.onnx", "model.onnx", "*.onnx")
_MODEL_SUFFIXES = frozenset({".onnx", ".onnx_data", ".safetensors", ".bin", ".json", ".txt", ".model"})
_USE_A_FOLDER = "to use a local copy, set encoder.model (REACH_ENCODER__MODEL) to its folder"
_INSTALL_EXTRA = f"the models extra: {how_to_install('models')}"

_loaded: dict[tuple[str | Path, str | None, str | None], Encoder] = {}
_loading = Lock()


def load_encoder(settings: EncoderSettings, folder: Path | None = None) -> Encoder:
    """Each model is loaded once a process. A relative path starts at `folder`."""
    try:
        source = _locate(settings.model, folder or Path())
        key = (source, settings.query_prompt, settings.passage_prompt)
        with _loading:
            if key not in _loaded:
                encoder = _load(source, settings)
                encoder.encode("test")  # a graph that is no text encoder fails only when it runs
                _loaded[key] = encoder
            return _loaded[key]
    # The hub, onnxruntime, tokenizers and torch share no exception class but this one.
    except Exception as error:
        cause = (str(error).strip() or type(error).__name__).splitlines()[0].rstrip(".")
        raise ModelError(f"cannot load the model {settings.model!r}: {cause}; {_USE_A_FOLDER}") from error


def _locate(model: str, project: Path) -> str | Path:
    """A local folder, or else a name on the hub."""
    path = project / Path(model).expanduser()
    if path.is_dir():
        return path.resolve()
    if path.is_file():
        raise NotADirectoryError(f"{path} is a file, not a folder")
    if model.startswith((".", "~")) or Path(model).is_absolute() or len(Path(model).parts) > 2:
        raise FileNotFoundError(f"there is no folder {path}")
    return model


def _load(source: str | Path, settings: EncoderSettings) -> Encoder:
    if is_default := source == DEFAULT_MODEL:
        source = _fetch_default()
    has_extra = find_spec("sentence_transformers") is not None
    if isinstance(source, str):
        if not has_extra:
            raise ImportError(f"it is no local folder, and other hub models need {_INSTALL_EXTRA}")
        return _load_with_torch(source, settings)
    graphs = [
        path
        for name in _GRAPH_PATTERNS
        for place in (source, source / "onnx")
        for path in sorted(place.glob(name))
    ]
    has_weights = any(path.suffix in (".safetensors", ".bin") for path in _model_files(source))
    if has_weights and has_extra:
        return _load_with_torch(source, settings)
    if has_weights and not graphs:
        raise ImportError(f"a model without an ONNX file needs {_INSTALL_EXTRA}")
    if not graphs or not (source / "tokenizer.json").is_file():
        raise FileNotFoundError(f"{source} must hold tokenizer.json and an .onnx file")
    own_prompts = read_config(source, "config_sentence_transformers.json").get("prompts") or {}
    prompts = _prompts(settings, own_prompts)
    return OnnxEncoder(f"onnx {_digest(source)}", source, graphs[0], prompts, is_default=is_default)


def _fetch_default() -> Path:
    paths = [_cached(DEFAULT_MODEL, name, DEFAULT_REVISION) for name in _DEFAULT_FILES]
    if paths[0] and all(paths):
        return paths[0].parent
    from huggingface_hub import hf_hub_download

    report(f"Downloading {DEFAULT_MODEL} (23 MB, once)")
    try:
        downloaded = [
            hf_hub_download(DEFAULT_MODEL, name, revision=DEFAULT_REVISION) for name in _DEFAULT_FILES
        ]
    except Exception as error:
        raise ConnectionError(f"the download failed ({type(error).__name__})") from error
    return Path(downloaded[0]).parent


def _cached(model: str, name: str, revision: str | None = None) -> Path | None:
    """By the hub's documented layout: its own functions take longer to import than the model to load."""
    from huggingface_hub.constants import HF_HUB_CACHE

    folder = Path(HF_HUB_CACHE, "--".join(["models", *model.split("/")]))
    main = folder / "refs/main"
    revision = revision or (main.read_text(encoding="utf-8").strip() if main.is_file() else None)
    path = folder / "snapshots" / revision / name if revision else None
    return path if path and path.is_file() else None


def _load_with_torch(source: str | Path, settings: EncoderSettings) -> Encoder:
    from sentence_transformers import SentenceTransformer

    from reach_router.matching.retrieval.torch_encoder import TorchEncoder

    try:
        model = SentenceTransformer(str(source), device="cpu", local_files_only=True)
    except OSError:
        if isinstance(source, Path):
            raise
        report(f"Downloading {source}")
        model = SentenceTransformer(source, device="cpu")
    version = _digest(source) if isinstance(source, Path) else _revision(source)
    return TorchEncoder(f"torch {version}", model, _prompts(settings, model.prompts))


def _revision(model: str) -> str:
    """The name and the downloaded commit. A name without an owner may be one of sentence-transformers'."""
    owned = model if "/" in model else f"sentence-transformers/{model}"
    config = _cached(owned, "modules.json") or _cached(model, "config.json")
    return f"{model}@{config.parent.name if config else ''}"


def _model_files(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in (*folder.glob("*"), *folder.glob("[!.]*/*"))
        if path.suffix in _MODEL_SUFFIXES and path.is_file()
    )


def _digest(folder: Path) -> str:
    """Changes when a model is saved over another, without reading its weights."""
    stats = {str(path.relative_to(folder)): path.stat() for path in _model_files(folder)}
    return sha256(
        repr([(name, stat.st_size, stat.st_mtime_ns) for name, stat in stats.items()]).encode()
    ).hexdigest()


def _prompts(settings: EncoderSettings, own: Mapping[str, str]) -> dict[Role, str]:
    query = own.get("query") or ""
    passage = own.get("passage") or own.get("document") or own.get("corpus") or ""
    return {
        "query": query if settings.query_prompt is None else settings.query_prompt,
        "passage": passage if settings.passage_prompt is None else settings.passage_prompt,
    }
