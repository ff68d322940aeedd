// Writes api.d.ts from the OpenAPI file, so that tsc finds every place where the pages and the API disagree.
import { readFileSync, writeFileSync } from 'node:fs';

/**
 * @typedef {{$ref?: string, allOf?: Schema[], enum?: string[], type?: string, items?: Schema,
 *   properties?: Record<string, Schema>, required?: string[], additionalProperties?: Schema}} Schema
 */

/** @param {Schema} schema @returns {string} */
function typeOf(schema) {
  if (schema.$ref) return schema.$ref.replace(/.*\//, '');
  if (schema.allOf) return typeOf(schema.allOf[0]);
  if (schema.enum) return schema.enum.map((value) => `'${value}'`).join(' | ');
  if (schema.items) return `Array<${typeOf(schema.items)}>`;
  if (schema.properties) {
    const fields = Object.entries(schema.properties).map(([name, field]) => `${name}${schema.required?.includes(name) ? '' : '?'}: ${typeOf(field)}`);
    return `{ ${fields.join('; ')} }`;
  }
  if (schema.additionalProperties) return `Record<string, ${typeOf(schema.additionalProperties)}>`;
  return schema.type === 'integer' ? 'number' : schema.type ?? 'unknown';
}

const { components, paths } = JSON.parse(readFileSync('../../../api/openapi.json', 'utf8'));
const types = Object.entries(components.schemas).map(([name, schema]) => `type ${name} = ${typeOf(schema)};`);
const reads = Object.entries(paths).filter(([, { get }]) => get?.responses[200]?.content['application/json'])
  .map(([path, { get }]) => `'${path.replace('/api/', '')}': ${typeOf(get.responses[200].content['application/json'].schema)};`);
writeFileSync('api.d.ts', ['declare namespace Api {', ...types, 'interface Reads {', ...reads, '}', '}', ''].join('\n'));
