// The shop's records at the start of every run. They are short, since a small model reads slowly.

export interface Order {
  customer: string;
  item: string;
  total: number;
  status: 'processing' | 'shipped' | 'delivered' | 'cancelled';
  address?: string;
  tracking?: string;
  refunded?: number;
}

export const EMAILS: Record<string, string> = {
  'Maria Lopez': 'mlo77@post.example',
  'Dan Okafor': 'dano@mail.example',
  'Priya Nair': 'pn88@mail.example',
  'Tom Reed': 'treed@post.example',
  'Erik Holm': 'holm3@mail.example',
  'Sara Kim': 'skim9@post.example',
  王芳: 'wf520@mail.example',
  李强: 'lq1990@mail.example',
  陈静: 'cj66@post.example',
};

export const ORDERS: Record<string, Order> = {
  K41: { customer: 'Maria Lopez', item: 'desk lamp', total: 48.5, status: 'delivered', tracking: 'ZX204' },
  K42: { customer: 'Dan Okafor', item: 'kettle', total: 36, status: 'shipped', tracking: 'ZX377' },
  K43: { customer: 'Priya Nair', item: 'backpack', total: 79, status: 'processing', address: '22 Park Road, Leeds' },
  K44: { customer: '王芳', item: '电饭煲', total: 299, status: 'shipped', tracking: 'ZX518' },
  K45: { customer: '李强', item: '键盘', total: 168, status: 'processing', address: '南京市中山路9号' },
  K46: { customer: 'Maria Lopez', item: 'yoga mat', total: 27, status: 'processing', address: '5 Mill Lane, York' },
  K47: { customer: 'Erik Holm', item: 'headphones', total: 120, status: 'delivered', tracking: 'ZX690' },
  K48: { customer: '陈静', item: '保温杯', total: 85, status: 'delivered', tracking: 'ZX731' },
  K49: { customer: 'Sara Kim', item: 'tent', total: 210, status: 'cancelled' },
  K50: { customer: 'Sara Kim', item: 'blender', total: 64, status: 'shipped', tracking: 'ZX842' },
};

export const PARCELS: Record<string, Record<string, string>> = {
  ZX204: { status: 'delivered', signed_by: 'Gomez' },
  ZX377: { status: 'in transit', location: 'Derby', eta: 'Thursday' },
  ZX518: { status: '运输中', location: '武汉', eta: '周六' },
  ZX690: { status: 'delivered', signed_by: 'Lindqvist' },
  ZX731: { status: '已签收', signed_by: '赵磊' },
  ZX842: { status: 'lost', location: 'Swindon' },
};
