import js from '@eslint/js';
import typescript from 'typescript-eslint';

const asText = "Users' text must stay text: build nodes, and set textContent.";

export default typescript.config(
  { ignores: ['lib', 'labextensions'] },
  js.configs.recommended,
  { files: ['*.cjs'], languageOptions: { sourceType: 'commonjs' } },
  {
    files: ['src/**/*.ts'],
    extends: [typescript.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      eqeqeq: ['error', 'smart'],
      'no-restricted-properties': [
        'error',
        ...['innerHTML', 'outerHTML', 'insertAdjacentHTML'].map(property => ({ property, message: asText }))
      ]
    }
  }
);
