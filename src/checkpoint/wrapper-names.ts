// The names that a text model's tensors have inside a multimodal model. rlr knows them by those of the text model alone.

/** PEFT's prefix, then any of the places where a release of transformers has put the text model. */
const WRAPPED = /^(base_model\.model\.)?(?:model\.)?(?:language_model\.)+(?:model\.)?(lm_head\.)?/;

export const unwrappedName = (name: string): string =>
  name.replace(WRAPPED, (_, peft: string = '', head: string = 'model.') => peft + head);

/** Of a module, or of an adapter's tensor, in today's multimodal classes. */
export const wrappedName = (name: string): string =>
  name.replace(/^(base_model\.model\.)?model\./, '$&language_model.');

export const isOfVision = (name: string): boolean => /\.(vision_tower|visual|multi_modal_projector)\./.test(name);
