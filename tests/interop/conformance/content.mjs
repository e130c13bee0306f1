// Sample content that tools, prompts and resources share.

export const text = (value) => ({ type: "text", text: value });

/** A tool's result of one piece of text. */
export const textResult = (value) => ({ content: [text(value)] });
