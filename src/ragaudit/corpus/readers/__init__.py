"""One file's bytes as pages of text. A RagauditError here says what is wrong with the file, and the fix."""
