/** The GenAI conventions' names for providers, where they differ from ours and the AI SDK's. */
const CONVENTIONAL = new Map([
  ['google', 'gcp.gemini'],
  ['vertex', 'gcp.vertex_ai'],
  ['google-vertex', 'gcp.vertex_ai'],
  ['amazon-bedrock', 'aws.bedrock'],
  ['bedrock', 'aws.bedrock'],
  ['azure', 'azure.ai.openai'],
  ['mistral', 'mistral_ai'],
  ['xai', 'x_ai'],
  ['watsonx', 'ibm.watsonx.ai'],
]);

/** The provider and the model in a model's name. A region is no part of a provider's name. */
export function splitName(name: string): { provider: string; model: string } {
  // An endpoint's own name for a model, such as Qwen/Qwen3-32B, does not start with a provider.
  const [, provider = 'custom', model = name] = /^(?:text:)?([a-z\d_.-]+?)(?:-cn)?\/(.+)$/.exec(name) ?? [];
  return { provider: CONVENTIONAL.get(provider) ?? provider, model };
}
