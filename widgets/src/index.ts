import { editorPlugin } from './editor/plugin';
import { explorePlugin } from './explore/output';

export default [editorPlugin, explorePlugin];
