// Sample content that tools, prompts and resources share.

// One grey pixel.
export const PNG =
  "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNoAAAAggCBd81ytgAAAABJRU5ErkJggg==";
// Two samples of silence.
const WAV = "UklGRiYAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQIAAACAgA==";

export const IMAGE = { type: "image", mimeType: "image/png", data: PNG };
export const AUDIO = { type: "audio", mimeType: "audio/wav", data: WAV };

export const text = (value) => ({ type: "text", text: value });

export function embeddedResource(uri) {
  return { type: "resource", resource: { uri, mimeType: "text/plain", text: `Inside ${uri}` } };
}

/** A tool's result of one piece of text. */
export const textResult = (value) => ({ content: [text(value)] });

/** A prompt's result, with a message from the user for each piece of content. */
export function promptResult(...contents) {
  return { messages: contents.map((content) => ({ role: "user", content })) };
}

/** The parameters of a sampling request. */
export function samplingParams(prompt) {
  return { messages: [{ role: "user", content: text(prompt) }], maxTokens: 100 };
}
