// The fixtures' content, resources and prompts.

export const text = (value) => ({ type: 'text', text: value });
export const says = (value) => ({ content: [text(value)] });
export const failure = (value) => ({ ...says(value), isError: true });
export const IMAGE = { type: 'image', mimeType: 'image/gif', data: btoa('GIF89a') };
export const AUDIO = { type: 'audio', mimeType: 'audio/wav', data: btoa('RIFF') };
export const RESOURCE = {
  type: 'resource',
  resource: { uri: 'test://note', mimeType: 'text/plain', text: 'A note.' },
};

export const RESOURCES = {
  'test://static-text': { mimeType: 'text/plain', text: 'Some text.' },
  'test://static-binary': { mimeType: IMAGE.mimeType, blob: IMAGE.data },
};

const prompt = (...blocks) => ({ messages: blocks.map((content) => ({ role: 'user', content })) });

export const PROMPTS = {
  test_simple_prompt: () => prompt(text('A prompt.')),
  test_prompt_with_arguments: ({ arg1, arg2 }) => prompt(text(`Given ${arg1} and ${arg2}.`)),
  test_prompt_with_embedded_resource: ({ resourceUri: uri }) =>
    prompt({ ...RESOURCE, resource: { ...RESOURCE.resource, uri } }),
  test_prompt_with_image: () => prompt(IMAGE, text('Describe it.')),
};
