export { clip, pad, widthOf } from '../../terminal/layout.js';
