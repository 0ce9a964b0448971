// The same agent for `haltwise eval`, with a shop that keeps nothing.
import { supportAgent } from './agent.mjs';
import { openShop } from './shop.mjs';

export default supportAgent({ shop: openShop(':memory:'), notify() {} });
