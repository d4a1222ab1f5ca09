"""Small local models on onnxruntime: embeddings, reranking and named entities."""
