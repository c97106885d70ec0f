"""Any sentence-transformers model. Importing this module needs the `models` extra, and takes seconds."""

from threading import Lock

import torch
from sentence_transformers import SentenceTransformer
from tokenizers import Encoding as Pieces
from tokenizers import Tokenizer

from reach_router.matching.retrieval.encoding import Role, Vectors
from reach_router.matching.retrieval.windows import LONGEST_WINDOW, WindowedEncoder


class TorchEncoder(WindowedEncoder):
    """Runs a sentence-transformers model on the CPU."""

    def __init__(self, fingerprint: str, model: SentenceTransformer, prompts: dict[Role, str]) -> None:
        # The model changes its own tokenizer's truncation at each call, so ours is a copy.
        tokenizer = Tokenizer.from_str(
            getattr(model.tokenizer, "backend_tokenizer", model.tokenizer).to_str()
        )
        window = int(min(model.max_seq_length or LONGEST_WINDOW, LONGEST_WINDOW))
        super().__init__(fingerprint, tokenizer, window, prompts)
        self._model = model
        self._lock = Lock()

    def _run(self, prompt: str, text: str, pieces: Pieces) -> tuple[Vectors, Vectors]:
        with self._lock:
            # On a busy machine, threads that wait for each other make a pass many times slower.
            threads = torch.get_num_threads()
            torch.set_num_threads(1)
            try:
                output = self._model.encode(text, prompt=prompt, output_value=None, show_progress_bar=False)
            finally:
                torch.set_num_threads(threads)
        vector = output["sentence_embedding"]
        states = output.get("token_embeddings")
        if states is None or len(states) != len(pieces):  # such as a static model, which only pools
            states = vector.expand(len(pieces), -1)
        return vector.float().cpu().numpy(), states.float().cpu().numpy()
